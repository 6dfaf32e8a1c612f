import { messageOf } from "#protocol";
import type { Expressions } from "../deciding/model.ts";
import { workspaceRefusal } from "../deciding/workspace.ts";
import type { Settings } from "../schema/policy.ts";
import { BUILT_IN_RULES } from "../vocabulary.ts";
import { compileCondition } from "./condition.ts";
import { compileCost } from "./cost-expression.ts";
import type { Fault, Path } from "./document.ts";
import { issuerFaults } from "./issuer-faults.ts";
import { suggest } from "./suggest.ts";

// Reasons name these, so a rule of the same name could not be told from them.
const RESERVED_IDS: readonly string[] = [
  ...BUILT_IN_RULES,
  "guard.tamper",
  "stop",
  "pause",
  "workspace",
  "standing_grant",
];

function undefinedNames(names: string[] | undefined, block: object | undefined, what: string, path: Path): Fault[] {
  const known = Object.keys(block ?? {});
  return (names ?? []).flatMap((name, index) =>
    known.includes(name)
      ? []
      : [{ path: [...path, index], message: `There is no ${what} "${name}". ${suggest(name, known)}` }],
  );
}

function ruleFaults({ rules = [], groups, windows }: Settings): Fault[] {
  const ids = new Set(RESERVED_IDS);
  return rules.flatMap(({ id, match = {} }, index) => {
    const taken = ids.has(id);
    ids.add(id);
    const at = ["rules", index, "match"];
    return [
      ...(taken ? [{ path: ["rules", index, "id"], message: `Another rule is called "${id}". Rename this one.` }] : []),
      ...undefinedNames(match.group, groups, "group", [...at, "group"]),
      ...undefinedNames(match.during, windows, "window", [...at, "during"]),
      ...undefinedNames(match.outside, windows, "window", [...at, "outside"]),
    ];
  });
}

function folderFaults({ workspace }: Settings): Fault[] {
  return (workspace?.folders ?? []).flatMap((folder, index) => {
    const plain = folder.startsWith("/") && !folder.includes("*");
    const message = plain ? workspaceRefusal(folder) : "Give the folder's absolute path, with no ~ or *.";
    return message ? [{ path: ["workspace", "folders", index], message }] : [];
  });
}

function platformFaults({ platforms = {} }: Settings): Fault[] {
  const names = Object.keys(platforms);
  return names
    .filter((name, index) => names.findIndex((other) => other.toLowerCase() === name.toLowerCase()) < index)
    .map((name) => ({
      path: ["platforms", name],
      atKey: true,
      message: `The platform ${name} is set twice. Keep one.`,
    }));
}

/** What no single key's schema can see: names that must exist or differ, and CEL that must compile. */
export function resolveReferences(settings: Settings): { faults: Fault[]; expressions: Map<string, Expressions> } {
  const faults = [
    ...ruleFaults(settings),
    ...folderFaults(settings),
    ...platformFaults(settings),
    ...issuerFaults(settings),
  ];
  const expressions = new Map<string, Expressions>();
  for (const [index, rule] of (settings.rules ?? []).entries()) {
    const compiled = <Compiled>(key: "when" | "cost", compile: (source: string) => Compiled): Compiled | undefined => {
      try {
        return rule[key] === undefined ? undefined : compile(rule[key]);
      } catch (error) {
        const message = `The ${key === "when" ? "condition" : key} of the rule ${rule.id} is not valid: ${messageOf(error)}.`;
        faults.push({ path: ["rules", index, key], message });
        return undefined;
      }
    };
    expressions.set(rule.id, { condition: compiled("when", compileCondition), cost: compiled("cost", compileCost) });
  }
  return { faults, expressions };
}
