import { type Scene, spend } from "../scene.ts";
import { isKnown, matchesWildcard, wordsOf } from "../text.ts";
import { isFlag, type Parsed, readFlag } from "./arguments.ts";
import type { CommandNode } from "./types.ts";

type Table = NonNullable<CommandNode["subcommands"]>;

/** One way to read a command: its subcommands, and the words that are left. */
export interface Route extends Parsed {
  readonly path: string[];
  rest: readonly string[];
  /** The word that should have been a subcommand. */
  unmatched?: string;
}

const indexes = new WeakMap<Table, { exact: Map<string, CommandNode>; patterns: [string, CommandNode][] }>();

function lookUp(table: Table | undefined, word: string): CommandNode | undefined {
  if (!table || !isKnown(word) || word.length > 200) return undefined;
  let index = indexes.get(table);
  if (!index) {
    const entries = Object.entries(table).flatMap(([names, value]) => {
      const node = typeof value === "string" ? { effect: value } : value;
      return [...wordsOf(names)].map((name): [string, CommandNode] => [name, node]);
    });
    index = { exact: new Map(entries), patterns: entries.filter(([name]) => name.includes("*")) };
    indexes.set(table, index);
  }
  return index.exact.get(word) ?? index.patterns.find(([pattern]) => matchesWildcard(pattern, word))?.[1];
}

/** Whether a word is a subcommand by name, rather than by the catch-all. */
function isNamed(node: CommandNode, word: string): boolean {
  return [node.subcommands, node.verbs].some((table) => {
    const child = lookUp(table, word);
    return child !== undefined && child !== lookUp(table, "*");
  });
}

function takesOperands(node: CommandNode): boolean {
  return node.operands !== undefined || node.runs !== undefined || node.handler !== undefined;
}

function fork(route: Route, rest: readonly string[]): Route {
  return { spec: route.spec, nodes: [...route.nodes], flags: [...route.flags], path: [...route.path], rest };
}

/** Moves a route on by one subcommand. False when there is none to take. */
function advance(route: Route, node: CommandNode, alternatives: Route[]): boolean {
  const words = route.rest;
  const flagsBefore = route.flags.length;
  const groups: string[] = [];
  let mayBeValue = false;
  for (let at = 0; at < words.length; ) {
    const word = words[at] ?? "";
    if (word === "--" && takesOperands(node)) break;
    if (isFlag(word) || word === "--") {
      at += word === "--" ? 1 : readFlag(route, words, at);
      mayBeValue = route.flags.at(-1)?.role === undefined && !word.includes("=");
      continue;
    }
    const child = (groups.length === 0 ? lookUp(node.subcommands, word) : undefined) ?? lookUp(node.verbs, word);
    if (child) {
      // After a flag that the spec does not list, this word may be the flag's value and the next the subcommand.
      const next = words[at + 1] ?? "";
      if (mayBeValue && isNamed(node, next)) alternatives.push(fork(route, words.slice(at + 1)));
      route.nodes.push(child);
      route.path.push(...groups, word);
      route.rest = words.slice(at + 1);
      return true;
    }
    if (takesOperands(node) && !node.verbs) break;
    route.unmatched ??= word;
    if (!isKnown(word) && !mayBeValue) return false;
    if (!mayBeValue && !node.verbs) return false;
    if (!mayBeValue) groups.push(word);
    mayBeValue = false;
    at++;
  }
  if (takesOperands(node)) route.unmatched = undefined;
  route.flags.length = flagsBefore;
  return false;
}

/** Every plausible reading of a command's subcommands. Nearly always there is one. */
export function findRoutes(scene: Scene, spec: Route["spec"], args: readonly string[]): Route[] {
  const routes: Route[] = [{ spec, nodes: [spec], flags: [], path: [], rest: args }];
  for (const route of routes) {
    spend(scene, route.rest.length + route.flags.length);
    for (let node = route.nodes.at(-1); node?.subcommands || node?.verbs; node = route.nodes.at(-1)) {
      if (!advance(route, node, routes)) break;
      route.unmatched = undefined;
    }
  }
  return routes;
}
