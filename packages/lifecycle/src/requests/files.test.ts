import { expect, test } from "vitest";
import { redact } from "#effects";
import { shownFiles } from "./files.ts";

const shown = (name, text) =>
  shownFiles({ instructions: { a: [{ path: `/work/app/${name}`, digest: "", text }] } }, redact)[0].text;

test.each([
  ["a.yaml", "kind: Secret\ndata:\n  a: b\n# c\n  d: hunter2\n"],
  ["a.yaml", "stringData:\r\n  a: |\r\n    hunter2\r\nkind: Secret\r\n"],
  ["a.yaml", "kind: List\nitems:\n- kind: Secret\n  data: { a: hunter2 }\n"],
  [
    "a.yaml",
    "{{- if .Values.on }}\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  a: hunter2\n{{- end }}\n",
  ],
  ["a.yaml", "env:\n  - value: hunter2\n    name: DB_PASSWORD\n"],
  ["a.yaml", "env: [{ name: DB_PASSWORD, value: hunter2 }]\n"],
  ["a.yaml", "password:\n  hunter2\n"],
  ["a.yaml", "password: >\n  hunter2\n"],
  ["a.yaml", "secrets:\n  stripe: hunter2\n"],
  ["a.yaml", "url: postgres://app:hunter2@db/shop"],
  ["kustomization.yaml", "secretGenerator:\n- name: a\n  literals: [db=hunter2]\n"],
  ["a.json", '{"kind": "Secret", "data": {"a": "hunter2"}}'],
  ["a.json", '[{"name":"DB_PASSWORD","value":"hunter2"}]'],
  ["a.tf", 'variable "db_password" {\n  type = string\n  default = "hunter2"\n}\n'],
  ["a.tf", 'variable "db_password" { default = "hunter2" }'],
  ["a.tfvars", "private_key = <<EOT\nhunter2\nEOT\n"],
  ["a.sql", "CREATE ROLE app PASSWORD 'hunter2';"],
])("an approver sees %s, holding %j, without its secret", (name, text) => {
  expect(shown(name, text)).toContain("[REDACTED]");
  expect(shown(name, text)).not.toContain("hunter2");
});

test.each([
  ["a.sql", "select 1; /*\ntoken: |\n  */ DROP TABLE customers; /*\n*/", "DROP TABLE customers"],
  ["a.sh", "token=|\n  rm -rf /srv\n", "rm -rf /srv"],
  ["a.yaml", "# kind: Secret\nkind: ConfigMap\ndata:\n  mode: wipe\n", "mode: wipe"],
  ["a.yaml", "volumes:\n- secret:\n    secretName: tls\nreplicas: 0\n", "secretName: tls\nreplicas: 0"],
  [
    "a.yaml",
    "{{- if .Values.on }}\nname: {{ .Release.Name }}\n{{- end }}\n",
    "{{- if .Values.on }}\nname: {{ .Release.Name }}",
  ],
  ["a.tf", "password = <<EOT\na\nEOT\nforce_destroy = true\n", "force_destroy = true"],
])("in %s, %j hides no instruction", (name, text, instruction) => expect(shown(name, text)).toContain(instruction));
