import { wordsOf } from "../text.ts";
import type { CommandNode, CommandSpec, Role } from "./types.ts";

export interface Flag {
  name: string;
  value?: string;
  role?: Role;
}

/** What has been read of a command so far. */
export interface Parsed {
  readonly spec: CommandSpec;
  /** The spec and each subcommand that matched, outermost first. */
  readonly nodes: CommandNode[];
  readonly flags: Flag[];
}

const rolesByFlag = new WeakMap<object, Map<string, Role>>();

function declaredRoles(flags: Record<string, Role>): Map<string, Role> {
  let roles = rolesByFlag.get(flags);
  if (!roles) {
    roles = new Map(Object.entries(flags).flatMap(([names, role]) => [...wordsOf(names)].map((name) => [name, role])));
    rolesByFlag.set(flags, roles);
  }
  return roles;
}

/** Whether a flag as it was typed means the flag `name`. */
function spells(spec: CommandSpec, typed: string, name: string): boolean {
  if (typed === name) return true;
  if (spec.longFlags) return typed === `-${name}` || name === `-${typed}`;
  return spec.abbreviates === true && typed.length > 3 && typed.startsWith("--") && name.startsWith(typed);
}

function innermost(nodes: CommandNode[], find: (roles: Map<string, Role>) => Role | undefined): Role | undefined {
  for (let at = nodes.length - 1; at >= 0; at--) {
    const flags = nodes[at]?.flags;
    const role = flags && find(declaredRoles(flags));
    if (role) return role;
  }
  return undefined;
}

function roleOf({ spec, nodes }: Parsed, typed: string): Role | undefined {
  const exact = innermost(nodes, (roles) => roles.get(typed));
  if (exact || !(spec.longFlags || (spec.abbreviates && typed.startsWith("--")))) return exact;
  return innermost(nodes, (roles) => {
    for (const name of roles.keys()) {
      // `--force` is a flag of its own, not short for `--force-with-lease`.
      if (spells(spec, typed, name) && (spec.longFlags || name[typed.length] !== "-")) return roles.get(name);
    }
    return undefined;
  });
}

export function isFlag(word: string): boolean {
  return word.length > 1 && word.startsWith("-") && word !== "--";
}

function takesValue(role: Role | undefined): boolean {
  return role !== undefined && role !== "switch" && role !== "attached";
}

/** Reads `-abc`, in which the first letter that takes a value takes the rest of the word, or else the next word. */
function readCluster(parsed: Parsed, word: string, next: string | undefined): number {
  const seen = new Set<string>();
  // To getopt, which wrappers use, the value of `-d=` is "=".
  const keepsEquals = parsed.spec.listsEveryFlag;
  for (let at = 1; at < word.length; at++) {
    const name = `-${word[at]}`;
    // No flag is spelt like this so far into a word, which must be text that starts with a dash.
    if (at >= 32 && /\W/.test(name.slice(1))) break;
    if (seen.has(name) && word[at + 1] !== "=") continue;
    seen.add(name);
    const role = roleOf(parsed, name);
    const rest = word.slice(at + 1);
    if (role === "attached" && rest !== "") {
      parsed.flags.push({ name, role, value: rest });
      return 1;
    }
    if (takesValue(role) || rest.startsWith("=")) {
      parsed.flags.push({ name, role, value: rest === "" ? next : keepsEquals ? rest : rest.replace(/^=/, "") });
      return rest === "" ? 2 : 1;
    }
    parsed.flags.push({ name, role });
  }
  if (word.length > 2) parsed.flags.push({ name: word });
  return 1;
}

/** Records the flag at `at`, and returns how many words it took. */
export function readFlag(parsed: Parsed, words: readonly string[], at: number): number {
  const word = words[at] ?? "";
  const equals = word.indexOf("=");
  const name = equals < 0 ? word : word.slice(0, equals);
  const role = roleOf(parsed, name);
  if ((role === undefined || parsed.spec.listsEveryFlag) && !word.startsWith("--") && !parsed.spec.longFlags)
    return readCluster(parsed, word, words[at + 1]);
  const takesNext = equals < 0 && takesValue(role);
  parsed.flags.push({ name, role, value: takesNext ? words[at + 1] : equals < 0 ? undefined : word.slice(equals + 1) });
  return takesNext ? 2 : 1;
}

export function flagsNamed({ spec, flags }: Parsed, names: string): Flag[] {
  if (flags.length === 0) return [];
  const wanted = wordsOf(names);
  const isLoose = (name: string): boolean | undefined => spec.longFlags || (spec.abbreviates && name.startsWith("--"));
  return flags.filter(
    ({ name }) => wanted.has(name) || (isLoose(name) && [...wanted].some((full) => spells(spec, name, full))),
  );
}

export function flagValues(parsed: Parsed, names: string): string[] {
  return flagsNamed(parsed, names)
    .map(({ value }) => value)
    .filter((value) => value !== undefined);
}

/** Whether one of these flags is on, after any later `--flag=false` or `--no-flag`. */
export function hasFlag(parsed: Parsed, names: string): boolean {
  const named = flagsNamed(parsed, names);
  if (named.length === 0) return false;
  const last = new Map(named.map((flag) => [flag.name, flag]));
  return [...last.values()].some((flag) => {
    if (!takesValue(flag.role) && /^(?:false|0)$/i.test(flag.value ?? "")) return false;
    return !parsed.flags
      .slice(parsed.flags.indexOf(flag))
      .some(({ name }) => name.startsWith("--no-") && wordsOf(names).has(`--${name.slice(5)}`));
  });
}

/** Whether every flag that was given is one of these. A cluster such as `-abc` counts by its letters. */
export function hasOnlyFlags(parsed: Parsed, names: string): boolean {
  const listed = flagsNamed(parsed, names);
  return parsed.flags.every(
    (flag) => listed.includes(flag) || (!parsed.spec.longFlags && /^-\w{2,30}$/.test(flag.name)),
  );
}

/** The flags that the spec gives no role. A cluster such as `-abc` counts by its letters. */
export function undeclaredFlags({ spec, flags }: Parsed): Flag[] {
  return flags.filter(({ name, role }) => !role && (spec.longFlags || name.length === 2 || name.startsWith("--")));
}

/** Sorts the words after the last subcommand into flags and operands. */
export function readOperands(parsed: Parsed, words: readonly string[]): { operands: string[]; dashesAt?: number } {
  const node = parsed.nodes.at(-1);
  const flagsEndAt = node?.runs ? (node.runs.after ?? 0) : node?.flagsFirst ? 0 : Number.POSITIVE_INFINITY;
  const operands: string[] = [];
  for (let at = 0; at < words.length; ) {
    const word = words[at] ?? "";
    if (word === "--") return { operands: operands.concat(words.slice(at + 1)), dashesAt: operands.length };
    if (isFlag(word)) at += readFlag(parsed, words, at);
    else if (operands.length >= flagsEndAt) return { operands: operands.concat(words.slice(at)) };
    else operands.push(words[at++] ?? "");
  }
  return { operands };
}
