// kubectl's `-n` is only a default: a manifest names its own namespace, and some objects have none.
import { NO_NAMESPACE, UNSEEN } from "#protocol";
import { resolvePath } from "../files/paths.ts";
import type { Scene } from "../scene.ts";
import type { Call } from "../spec/types.ts";
import { isKnown, isOneOf, UNKNOWN } from "../text.ts";

/** An object that takes the namespace of the command. */
const USUAL = "";

const IS_NAMESPACE = /^(?:ns|namespaces?|projects?)(?:\.|$)/i;
const CLUSTER_WIDE =
  /^(?:cluster(?!s?(?:\.|$))\w+|no|nodes?|pv|sc|pc|crds?|csr|(?:persistentvolume|customresourcedefinition|apiservice|certificatesigningrequest|csidriver|csinode|volumeattachment|volumesnapshotcontent|flowschema|prioritylevelconfiguration|\w+webhookconfiguration|validatingadmissionpolicybinding)s?|\w+class(?:es)?|validatingadmissionpolic(?:y|ies))(?:\.|$)/i;

function valuesOf(key: string, text: string): string[] {
  return [...text.matchAll(new RegExp(`(?<![\\w.-])${key}["']?\\s*:\\s*["']?([^\\s"',}]+)`, "g"))].map(
    ([, value]) => value ?? "",
  );
}

function namespacesOfObject(document: string): string[] {
  const [, kind] = /^kind\s*:\s*["']?(\w+)/m.exec(document) ?? [];
  if (kind === "Kustomization") return valuesOf("namespace", document);
  // In JSON and in lists, indentation does not say whose a field is, so every one counts.
  const isPlain = kind !== undefined && !kind.endsWith("List");
  const metadata = isPlain ? (/^metadata\s*:.*(?:\n(?:[ \t].*)?)*/m.exec(document)?.[0] ?? "") : document;
  const kinds = isPlain ? [kind] : valuesOf("kind", document).filter((each) => !each.endsWith("List"));
  const named = valuesOf("namespace", metadata);
  return named.concat(
    kinds.flatMap((each) => {
      if (IS_NAMESPACE.test(each)) return valuesOf("name", metadata);
      if (CLUSTER_WIDE.test(each)) return NO_NAMESPACE;
      return named.length < kinds.length ? USUAL : [];
    }),
  );
}

/** The namespaces of the objects in a manifest. "" stands for the command's own. */
export function namespacesIn(manifest: string): string[] {
  const documents = manifest.replace(/\r|^\uFEFF|^[ \t]*#.*/gm, "").split(/^---/m);
  return [...new Set(documents.flatMap(namespacesOfObject))];
}

function namespacesOfOperands(words: readonly string[]): string[] {
  const [types = "", ...names] = words;
  const pairs = types.includes("/")
    ? words.filter((word) => word.includes("/")).map((word) => word.split("/"))
    : types.split(",").flatMap((type) => (names.length > 0 ? names : [UNKNOWN]).map((name) => [type, name]));
  return pairs.flatMap(([type = "", name = UNKNOWN]) => {
    if (!isKnown(type)) return UNKNOWN;
    if (IS_NAMESPACE.test(type)) return /=|-$/.test(name) ? [] : name;
    return CLUSTER_WIDE.test(type) ? NO_NAMESPACE : USUAL;
  });
}

function namespacesOfFiles(call: Call, scene: Scene, isNamed: boolean): string[] {
  const sources = [
    ...call.values("-f --filename").flatMap((list) => list.split(",").map((path) => [path, "manifests"])),
    ...call.values("-k --kustomize").map((path) => [path, "kustomization"]),
  ];
  return sources.flatMap(([path = "", format]) => {
    if (path === "-") return isKnown(call.stdin ?? UNKNOWN) ? namespacesIn(call.stdin ?? "") : [USUAL, UNKNOWN];
    const resolved = resolvePath(scene, path);
    const mayDiffer = path.includes("://") || !isKnown(resolved) || scene.reading.inputs.changed.has(resolved);
    const files = scene.elsewhere === undefined ? scene.facts.instructions?.[`${resolved}#${format}`] : undefined;
    const seen = files?.flatMap(({ namespaces = [UNKNOWN] }) => namespaces) ?? [isNamed ? USUAL : UNSEEN];
    return mayDiffer ? [...seen.filter((name) => name !== UNSEEN), USUAL, UNKNOWN] : seen;
  });
}

/** Where a call's objects lie. `usual` is the namespace of its flags or context, and `isNamed` says that a flag gave it. */
export function namespacesReached(call: Call, scene: Scene, usual = UNSEEN, isNamed = false): string {
  const [verb = "", ...rest] = call.path;
  const raw = call.value("--raw");
  let reached = namespacesOfFiles(call, scene, isNamed);
  if (raw !== undefined) reached = [/\/namespaces\/([^/?]+)/.exec(raw)?.[1] ?? NO_NAMESPACE];
  else if (isOneOf(verb, "drain cordon uncordon taint certificate")) reached = [NO_NAMESPACE];
  else if (reached.length === 0 && isOneOf(verb, "create delete edit patch label annotate replace"))
    reached = namespacesOfOperands([...rest, ...call.operands]);
  const names = [...new Set(reached.map((name) => (name === USUAL ? usual : name)))];
  if (names.length < 2) return names[0] ?? usual;
  return names.map((name) => (name === UNSEEN ? UNKNOWN : name)).join();
}
