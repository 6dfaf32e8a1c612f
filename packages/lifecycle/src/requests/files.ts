// The files that an action follows, as an approver may see them. Layout marks a secret only in the formats that have
// one, so that nothing which would run is hidden.
import { isMap, isScalar, type Node, type Pair, parseAllDocuments, visit, type YAMLMap } from "yaml";
import { HIDDEN, isSecretPath, namesSecret, type Redactor } from "#effects";
import type { Facts, ShownFile } from "#protocol";

type Span = [start: number, end: number];

const textOf = (node: unknown): string => (isScalar(node) ? String(node.value) : "");

/** The values below a node, without their keys. */
function valuesIn(node: unknown): Span[] {
  const spans: Span[] = [];
  visit((node ?? null) as Node | null, {
    Scalar(key, { range }) {
      if (key !== "key" && range && range[1] > range[0]) spans.push([range[0], range[1]]);
    },
  });
  return spans;
}

function holdsSecret({ key, value }: Pair, map: YAMLMap): boolean {
  const name = textOf(key);
  if (name === "data" || name === "stringData") return textOf(map.get("kind", true)) === "Secret";
  if (name === "value") return namesSecret(textOf(map.get("name", true) ?? map.get("key", true)));
  if (name === "literals") return true;
  // A pod's `secret` volume, and a Compose service's list of secrets, only name one.
  const isReference = isMap(value) && ["secretName", "name", "file", "valueFrom"].some((field) => value.has(field));
  return isMap(value) ? !isReference && namesSecret(name.replace(/s$/, "")) : namesSecret(name);
}

function hideInYaml(text: string): string {
  const spans: Span[] = [];
  for (const document of parseAllDocuments(text, { schema: "failsafe", uniqueKeys: false, logLevel: "silent" })) {
    visit(document, {
      Map(_key, map) {
        for (const pair of map.items) if (holdsSecret(pair, map)) spans.push(...valuesIn(pair.value));
      },
    });
  }
  let [shown, copied] = ["", 0];
  for (const [start, end] of spans.sort(([first], [second]) => first - second)) {
    if (start < copied) continue;
    shown += text.slice(copied, start) + HIDDEN + (text[end - 1] === "\n" ? "\n" : "");
    copied = end;
  }
  return shown + text.slice(copied);
}

/** A chart's template is YAML once its own lines are out of the way. */
function hideInTemplate(text: string): string {
  const own = /^[ \t]*\{\{.*\}\}[ \t]*$/gm;
  return hideInYaml(text.replace(own, "#\0$&").replaceAll("{{", "\x01").replaceAll("}}", "\x02"))
    .replaceAll("#\0", "")
    .replaceAll("\x01", "{{")
    .replaceAll("\x02", "}}");
}

function hideInHcl(text: string): string {
  const hideIf = (whole: string, lead: string, name: string): string => (namesSecret(name) ? lead + HIDDEN : whole);
  return text
    .replace(/(\bvariable\s+"?([\w-]+)"?\s*\{[^{}]{0,2000}?\bdefault\s*=\s*)"(?:[^"\\\n]|\\.)*"/g, hideIf)
    .replace(/^([ \t]*([\w-]+)[ \t]*=[ \t]*)<<-?(\w+)\r?\n(?:[\s\S]*?\n[ \t]*\3\b|[\s\S]*)/gm, hideIf);
}

function hideByLayout(path: string, text: string): string {
  if (/\.(?:tf|tofu|tfvars|hcl|nomad)$/.test(path)) return hideInHcl(text);
  if (/\.json$/i.test(path)) return hideInYaml(text);
  if (!/(?:\.(?:ya?ml|gotmpl|j2)|\/Kustomization)$/i.test(path)) return text;
  return text.includes("{{") ? hideInTemplate(text) : hideInYaml(text);
}

export function shownFiles({ instructions = {} }: Facts, hide: Redactor): ShownFile[] {
  // A file that two sources share is described by the first.
  return Object.values(instructions)
    .flat()
    .filter(({ text, note }) => text !== undefined || note !== undefined)
    .map(({ path, text, note }) => {
      // A caller's own facts may hold anything.
      if (isSecretPath(path)) return { path: hide(path), note: "not shown: it may hold secrets" };
      return { path: hide(path), text: text && hide(hideByLayout(path, text)), note: note && hide(note) };
    });
}
