import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { afterAll, expect, test } from "vitest";
import { classify, defaultClassifierSettings } from "#effects";
import { gatherFacts } from "./gather.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-instructions-")));
const context = { workspace: join(root, "app"), cwd: join(root, "app"), home: join(root, "home") };
afterAll(() => rmSync(root, { recursive: true }));

for (const [name, text] of Object.entries({
  "home/.kube/config": "current-context: a\ncontexts: [{name: a, context: {namespace: dev}}]",
  "home/.aws/credentials": "hunter2",
  "app/pw.txt": "hunter2",
  "app/pw.json": '"hunter2"',
  "app/plain.yaml": "kind: Pod\nmetadata:\n  name: a\n# namespace: old\nspec: { namespace: inner }\n",
  "app/billing.yaml": "\uFEFFkind: Pod\r\nmetadata:\r\n  name: a\r\n  namespace: 'billing'\r\n",
  "app/billing.json": '{"kind": "Pod", "metadata": {"namespace": "billing"}}',
  "app/all/a.yaml": "kind: Namespace\nmetadata: { name: shop }\n---\nkind: ClusterRole\n---\nkind: Pod\n",
  "app/live/kustomization.yaml": `kind: Kustomization
namespace: live
resources:
  - web app@2.yaml
  # - old.yaml
secretGenerator: [{ name: a, files: [key=key.json] }]`,
  "app/live/web app@2.yaml": "kind: Pod\nmetadata: { namespace: live }\n",
  "app/live/old.yaml": "kind: Pod\n",
  "app/live/key.json": '"hunter2"',
})) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), text);
}
symlinkSync(join(root, "home/.aws/credentials"), join(root, "app/linked.yaml"));

async function look(command) {
  const action = { kind: "shell", command };
  const facts = await gatherFacts(action, context, defaultClassifierSettings, { env: {} });
  const files = Object.values(facts.instructions ?? {}).flat();
  const effects = classify(action, context, facts, defaultClassifierSettings);
  return { facts, effects, paths: files.map(({ path }) => relative(context.cwd, path)) };
}

test.each([
  ["-f plain.yaml", "dev"],
  ["-f billing.yaml", "billing"],
  ["-f billing.json -f plain.yaml", "billing,dev"],
  ["-n qa -f all", "shop,(none),qa"],
  ["-k live", "live"],
])("kubectl delete %s lands in %s", async (flags, namespace) => {
  const { effects } = await look(`kubectl delete ${flags}`);
  expect(effects.find(({ kind }) => kind === "infra.delete").place.namespace).toBe(namespace);
});

test("a kustomization follows its live entries alone", async () => {
  expect((await look("kubectl apply -k live")).paths).toEqual([
    "live/kustomization.yaml",
    "live/web app@2.yaml",
    "live/key.json",
  ]);
});

test.each([
  ["kubectl create secret generic db --from-file=password=pw.txt", "pw.txt"],
  ["kubectl create configmap db --from-file=pw.json", "pw.json"],
  ["cat pw.txt | gh secret set X", "pw.txt"],
  ["gh secret set X < pw.json", "pw.json"],
  ["vault kv put kv/a @pw.json", "pw.json"],
  ["aws secretsmanager create-secret --secret-string file://pw.json", "pw.json"],
  ["helm upgrade web repo/web --set-file db.password=pw.json", "pw.json"],
  ['curl -X POST -u "me:$(cat pw.txt)" https://example.com', "pw.txt"],
  ["kubectl apply -k live", "live/key.json"],
  ["kubectl apply -f linked.yaml", "linked.yaml"],
])("%s is bound to %s, and does not show it", async (command, path) => {
  const { facts, paths } = await look(command);
  expect(paths).toContain(path);
  expect(JSON.stringify(facts)).not.toContain("hunter2");
});
