import { messageOf } from "#protocol";
import type { Condition } from "../deciding/model.ts";
import { workspaceRefusal } from "../deciding/workspace.ts";
import type { Settings } from "../schema/policy.ts";
import { BUILT_IN_RULES } from "../vocabulary.ts";
import { compileCondition } from "./condition.ts";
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

/** What no single key's schema can see: names that must exist or differ, and conditions that must compile. */
export function resolveReferences(settings: Settings): { faults: Fault[]; conditions: Map<string, Condition> } {
  const faults = [
    ...ruleFaults(settings),
    ...folderFaults(settings),
    ...platformFaults(settings),
    ...issuerFaults(settings),
  ];
  const conditions = new Map<string, Condition>();
  for (const [index, { id, when }] of (settings.rules ?? []).entries()) {
    try {
      if (when !== undefined) conditions.set(id, compileCondition(when));
    } catch (error) {
      faults.push({
        path: ["rules", index, "when"],
        message: `The condition of the rule ${id} is not valid: ${messageOf(error)}.`,
      });
    }
  }
  return { faults, conditions };
}
