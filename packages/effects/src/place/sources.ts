// Reads a client's flags, operands and variables.
import { type Scene, variable } from "../scene.ts";
import { isSecretVariable } from "../shell/variables.ts";
import type { Flag } from "../spec/arguments.ts";
import type { Route } from "../spec/subcommands.ts";
import type { Call } from "../spec/types.ts";
import { matchesWildcard, UNKNOWN, wordsOf } from "../text.ts";
import { withoutCredentials } from "./address.ts";

export interface Invocation {
  call: Call;
  route: Route;
  argv: readonly string[];
}

function valueGiven({ name, value, role }: Flag, wanted: string, { route, argv }: Invocation): string | undefined {
  const { longFlags, abbreviates } = route.spec;
  const isWanted =
    name === wanted ||
    (longFlags && (name === `-${wanted}` || wanted === `-${name}`)) ||
    (abbreviates && name.length > 3 && name.startsWith("--") && wanted.startsWith(name));
  // A flag that the spec does not list was read as a switch, so its value is still among the words.
  if (isWanted) return value ?? (role || !argv.includes(name) ? undefined : argv[argv.lastIndexOf(name) + 1]);
  return wanted.length === 2 && !role && name.length > 2 && name.startsWith(wanted) ? name.slice(2) : undefined;
}

/** The values of any of these flags, in the order in which they were given. */
function flagValues(invocation: Invocation, names: readonly string[]): string[] {
  return invocation.route.flags.flatMap((flag) => names.flatMap((name) => valueGiven(flag, name, invocation) ?? []));
}

/** The value that the command gives a variable. One that it does not export may or may not reach the program. */
export function assigned(scene: Scene, name: string): string | undefined {
  const value = variable(scene, name);
  if (value === undefined) return undefined;
  if (isSecretVariable(name) && !value.includes("://")) return UNKNOWN;
  return scene.reading.exported.has(name) ? value : `${value} or ${UNKNOWN}`;
}

function assignedLike(scene: Scene, pattern: string): string[] {
  const names = pattern.includes("*") ? [...scene.variables.keys()] : [pattern];
  return names.filter((name) => matchesWildcard(pattern, name)).flatMap((name) => assigned(scene, name) || []);
}

/** What the command itself says, by precedence. Of one flag under several names, the last one given comes first. */
export function stated(invocation: Invocation, scene: Scene, sources = ""): string[] {
  const names = [...wordsOf(sources)].filter(Boolean);
  const flags = names.filter((name) => name.startsWith("-"));
  return names.flatMap((name) => {
    if (name.startsWith("-")) return name === flags[0] ? flagValues(invocation, flags).reverse() : [];
    return name === "$1" ? invocation.call.operands.slice(0, 1) : assignedLike(scene, name);
  });
}

/** What the agent's environment says: "" if it sets none of these variables, and undefined if it was not seen. */
export function inherited(scene: Scene, sources = ""): string | undefined {
  if (scene.elsewhere !== undefined) return undefined;
  const names = [...wordsOf(sources)].filter((name) => /^\w+$/.test(name));
  for (const name of names) scene.reading.requests?.variables.add(name);
  const values = names.map((name) => (scene.variables.has(name) ? "" : scene.facts.variables?.[name]));
  return values.find(Boolean) ?? (values.includes(undefined) ? undefined : "");
}

const STEERS = /ENV|PROFILE|CONTEXT|HOST|UR[LI]|STAGE|WORKSPACE|CONFIG|PROJECT|NAMESPACE|DATABASE|STACK|ADDR|REGION/;
export const PROXY = /(?:^|_)(?:https?|all)_proxy$/i;
/** Where programs look for their settings. */
export const HOME = /^(?:HOME|XDG_CONFIG_HOME)$/;
export const POINTS_AT_SERVER = /(?:URL|URI|HOST|HOSTNAME|ADDR|ADDRESS|ENDPOINTS?|SERVER|REGISTRY|API_BASE)$/i;

/** The exported variables that may steer a program, other than those whose meaning is known. */
export function otherSettings(scene: Scene, known: string): [name: string, value: string][] {
  const patterns = [...wordsOf(known)];
  return [...scene.variables.keys()]
    .filter(
      (name) =>
        scene.reading.exported.has(name) && [STEERS, PROXY, HOME, POINTS_AT_SERVER].some((kind) => kind.test(name)),
    )
    .filter((name) => !patterns.some((pattern) => matchesWildcard(pattern, name)))
    .map((name): [string, string] => [name, withoutCredentials(assigned(scene, name) ?? "")])
    .filter(([, value]) => value !== "")
    .sort();
}
