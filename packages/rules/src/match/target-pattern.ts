import { GLOB_CHARACTER, namesOf, startsWithNames, type Target } from "./target.ts";
import { expandBraces, matchesWildcard } from "./wildcard.ts";

export type Anchor = "root" | "home" | "workspace" | "anywhere";

/** A glob over targets. On paths it reads as a line of .gitignore does: naming a folder covers what it holds. */
export interface TargetPattern {
  text: string;
  anchor: Anchor;
  names: string[];
  /** The longest run of plain characters, which rules most targets out at once. */
  plain: string;
  ignoreCase: boolean;
}

/**
 * How an effect relates to what a pattern names, from least to most.
 * `possible`: the target is unknown, a glob or a folder, and may include it. `touched`: it includes it, among other
 * things. `covered`: the pattern names everything that the effect reaches.
 */
const REACHES = ["apart", "possible", "touched", "covered"] as const;
export type Reach = (typeof REACHES)[number];

function anchorOf(text: string): Anchor {
  if (text.startsWith("/")) return "root";
  if (text === "~" || text.startsWith("~/")) return "home";
  return text.startsWith("**/") || !(text === "." || text.slice(0, -1).includes("/")) ? "anywhere" : "workspace";
}

/** A pattern that restricts should ignore case, since macOS does. One that permits should not. */
export function compileTargets(globs: readonly string[], ignoreCase: boolean): TargetPattern[] {
  return globs.flatMap(expandBraces).map((written) => {
    const text = (ignoreCase ? written.toLowerCase() : written).normalize();
    const anchor = anchorOf(text);
    const names = namesOf(anchor === "home" ? text.slice(1) : text);
    while (names.at(-1) === "**") names.pop();
    const runs = names.flatMap((name) => name.split(/[*?]/));
    const plain = runs.reduce((longest, run) => (run.length > longest.length ? run : longest), "");
    return { text, anchor, names, plain, ignoreCase };
  });
}

type Fits = (patternName: string, pathName: string) => boolean;

const surelyFits: Fits = (pattern, name) =>
  name !== "**" && matchesWildcard(pattern, name) && !(pattern.includes("?") && name.includes("*"));

/** Compares only the plain start and end of two globs, so it errs towards yes. */
const mayFit: Fits = (pattern, name) => {
  if (!GLOB_CHARACTER.test(name)) return matchesWildcard(pattern, name);
  const [mine, theirs] = [pattern.split(/[*?]/), name.split(/[*?[\]]/)];
  if (mine.length === 1 && !name.includes("[")) return matchesWildcard(name, pattern);
  const [start = "", otherStart = "", end = "", otherEnd = ""] = [mine[0], theirs[0], mine.at(-1), theirs.at(-1)];
  return (
    (start.startsWith(otherStart) || otherStart.startsWith(start)) && (end.endsWith(otherEnd) || otherEnd.endsWith(end))
  );
};

/** A glob such as `.env*` is aimed at a name. `*.json` merely sweeps. */
const isAimedAt: Fits = (pattern, name) =>
  (name.startsWith("*") || pattern.startsWith("*") ? surelyFits : mayFit)(pattern, name);

/** Follows every way through the pattern at once. `above`: the path ended with the pattern still open. */
function walk(pattern: readonly string[], path: readonly string[], fits: Fits): "within" | "above" | "apart" {
  let positions = [0];
  for (let depth = 0; positions.length > 0; depth++) {
    for (const position of positions) {
      if (pattern[position] === "**" && !positions.includes(position + 1)) positions.push(position + 1);
    }
    if (positions.includes(pattern.length)) return "within";
    const name = path[depth];
    if (name === undefined) return "above";
    const next = new Set<number>();
    for (const position of positions) {
      const wanted = pattern[position] ?? "";
      if (wanted === "**") next.add(position);
      else if (name === "**" && fits !== surelyFits) {
        // It may pass through a named folder. For a name at any depth, what follows it has to fit.
        const finishes = !pattern.includes("**") || (depth === path.length - 1 && fits === mayFit);
        const last = finishes ? pattern.length : pattern.length - 1;
        for (let later = position; later <= last; later++) next.add(later);
      } else if (fits(wanted, name)) next.add(position + 1);
    }
    positions = [...next];
  }
  return "apart";
}

function reachOfPath(pattern: readonly string[], path: readonly string[], target: Target, aimedOnly: boolean): Reach {
  const surely = walk(pattern, path, surelyFits);
  if (surely === "within") return "covered";
  if (surely === "above" && target.deep && !pattern.slice(0, path.length + 1).includes("**")) return "touched";
  const perhaps = target.glob ? walk(pattern, path, aimedOnly ? isAimedAt : mayFit) : surely;
  return perhaps === "within" || (perhaps === "above" && target.deep && !aimedOnly) ? "possible" : "apart";
}

function reachOnDisk(pattern: TargetPattern, target: Target, names: string[], aimedOnly: boolean): Reach {
  const fold = (list: string[]): string[] => (pattern.ignoreCase ? list.map((name) => name.toLowerCase()) : list);
  const { workspace, home } = target.bases;
  const path = fold(names);
  if (pattern.anchor === "anywhere") {
    // The folders above the workspace are no part of a name in it.
    const inside = workspace && startsWithNames(names, workspace) ? path.slice(workspace.length) : path;
    return reachOfPath(["**", ...pattern.names], inside, target, aimedOnly);
  }
  if (pattern.anchor === "workspace" && target.unrooted) {
    const reach = reachOfPath(["**", ...pattern.names], path, target, aimedOnly);
    return reach === "covered" ? "touched" : reach;
  }
  const base = { root: [], home, workspace }[pattern.anchor];
  return base ? reachOfPath([...fold(base), ...pattern.names], path, target, aimedOnly) : "apart";
}

/** The host is matched apart from the path, so that `https://*.example.com` cannot be met by a path on another host. */
function coversUrl(pattern: string, url: { origin: string; path: string }): boolean {
  const slash = pattern.indexOf("/", pattern.indexOf("://") + 3);
  const [origin, path] = slash < 0 ? [pattern, ""] : [pattern.slice(0, slash), pattern.slice(slash)];
  const folder = path.replace(/\/\**$/, "");
  return matchesWildcard(origin.toLowerCase(), url.origin) && matchesWildcard(`${folder}/*`, `${url.path}/`);
}

function reachOfOne(pattern: TargetPattern, target: Target, aimedOnly: boolean): Reach {
  if (target.unknown) return aimedOnly ? "apart" : "possible";
  const fold = (text: string): string => (pattern.ignoreCase ? text.toLowerCase() : text);
  if (target.path) {
    if (!target.glob && !target.deep && !fold(target.text).includes(pattern.plain)) return "apart";
    return reachOnDisk(pattern, target, target.path, aimedOnly);
  }
  if (pattern.text.includes("://")) {
    return target.url && coversUrl(pattern.text, { ...target.url, path: fold(target.url.path) }) ? "covered" : "apart";
  }
  return matchesWildcard(pattern.text, fold(target.text)) ? "covered" : "apart";
}

/** The furthest reach among the patterns. With `aimedOnly`, only a glob that starts to spell the name is `possible`. */
export function reachOf(patterns: readonly TargetPattern[], target: Target, aimedOnly = false): Reach {
  let furthest: Reach = "apart";
  for (const pattern of patterns) {
    const reach = reachOfOne(pattern, target, aimedOnly);
    if (reach === "covered") return reach;
    if (REACHES.indexOf(reach) > REACHES.indexOf(furthest)) furthest = reach;
  }
  return furthest;
}
