import { canonicalJson, sha256 } from "#protocol";
import type { Policy } from "../deciding/model.ts";
import { compilePolicy } from "../policy.ts";
import { settingsSchema } from "../schema/policy.ts";
import { check, type Path, readYaml, type YamlFile } from "./document.ts";
import { resolveReferences } from "./references.ts";

/** Keys that describe a file and set nothing. All but the first are for files shaped like Kubernetes resources. */
const DESCRIPTIVE_KEYS = ["$schema", "apiVersion", "kind", "metadata"];

const SECTIONS_OF_KEYS = new Map(
  Object.entries({
    safety: ["level", "protected_operations", "timeout_seconds", "fallback"],
    limits: ["maxIterations", "maxRuntime", "maxRepeatedFailures", "rates", "budgets"],
    permissions: ["filesystemRead", "filesystemWrite", "shellExecution", "gitWrite", "networkAccess"],
    match: ["target", "program", "agent", "group", "during", "outside"],
  }).flatMap(([section, keys]) => keys.map((key) => [key, `It belongs under "${section}".`] as const)),
);

function isBlock(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Settings may sit at the top, under `spec`, or some in each place. `pathOf` leads back to where one was written. */
function gatherSettings(file: YamlFile): { value: unknown; pathOf: (path: Path) => Path } {
  if (!isBlock(file.value)) return { value: file.value, pathOf: (path) => path };
  const { spec: written, ...top } = file.value;
  const spec = written ?? {};
  if (!isBlock(spec)) throw file.refuse([{ path: ["spec"], message: "spec: use a block of `key: value` lines." }]);
  for (const key of written === undefined ? DESCRIPTIVE_KEYS.slice(0, 1) : DESCRIPTIVE_KEYS) delete top[key];
  const twice = Object.keys(spec).filter((key) => Object.hasOwn(top, key));
  if (twice.length > 0) {
    throw file.refuse(
      twice.map((key) => ({ path: [key], atKey: true, message: `${key} is also set under spec. Keep one.` })),
    );
  }
  return {
    value: { ...top, ...spec },
    pathOf: (path) => (Object.hasOwn(spec, path[0] ?? "") ? ["spec", ...path] : path),
  };
}

const UNWRITTEN = "This file sets nothing, as if a save had failed. Restore it, or write {} for the default policy.";

/** Empty but for comments, or cut off after the name of its first section. */
function isUnwritten(value: unknown): boolean {
  if (!isBlock(value)) return value === null;
  const values = Object.entries(value).filter(([key]) => key !== "version" && !DESCRIPTIVE_KEYS.includes(key));
  return values.length === 1 && values[0]?.[1] === null;
}

/** Reads a policy from YAML or JSON. Throws an `InvalidFileError` that gives each problem's line and column. */
export function parsePolicy(text: string, fileName: string, { mayBeEmpty = false } = {}): Policy {
  const written = readYaml(text, fileName);
  const { value, pathOf } = gatherSettings(written);
  const file: YamlFile = {
    ...written,
    refuse: (faults) => written.refuse(faults.map((fault) => ({ ...fault, path: pathOf(fault.path) }))),
  };
  const settings = check(file, settingsSchema, value, (key) => SECTIONS_OF_KEYS.get(key));
  if (!mayBeEmpty && (isUnwritten(written.value) || isUnwritten(value)))
    throw written.refuse([{ path: [], message: UNWRITTEN }]);
  const { faults, expressions } = resolveReferences(settings);
  if (faults.length > 0) throw file.refuse(faults);
  return compilePolicy(settings, sha256(canonicalJson(settings)), expressions);
}
