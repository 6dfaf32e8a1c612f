import { mayLandAnywhere, namesOfPlace } from "../match/place-pattern.ts";
import { GLOB_CHARACTER, hostOf, picksItsHost, programOf, startsWithNames, type Target } from "../match/target.ts";
import type { TargetPattern } from "../match/target-pattern.ts";
import { requiredWords, wordsOf } from "../match/wildcard.ts";
import type { Key, KindIndex, Rule, RuleIndex, Shelf, Subject } from "./model.ts";
import { environmentsOf } from "./situation.ts";

// Each rule is filed under the rarest word that one of its keys requires. An effect looks up its own words, so it
// meets only the few rules that might fit, however many there are.

const NAME_KEYS = ["agent", "group", "program", "host", "environment", "platform"] as const;

const ALWAYS = "";
const EVERY_RULE = "*";

function patternsOf(rule: Rule): [Key, string[]][] {
  const keys = NAME_KEYS.map((key): [Key, string[]] => [key, rule.match[key] ?? []]);
  keys.push(["target", rule.targets?.map((target) => target.text) ?? []]);
  return keys.filter(([, patterns]) => patterns.length > 0);
}

function countWords(rules: readonly Rule[]): Map<string, number> {
  const uses = new Map<string, number>();
  for (const [key, patterns] of rules.flatMap(patternsOf)) {
    for (const word of patterns.flatMap(requiredWords))
      uses.set(`${key} ${word}`, (uses.get(`${key} ${word}`) ?? 0) + 1);
  }
  return uses;
}

function chooseShelf(rule: Rule, uses: Map<string, number>): { key: Key; words: string[] } | undefined {
  const options = patternsOf(rule).map(([key, patterns]) => {
    const crowd = (word: string): number => uses.get(`${key} ${word}`) ?? Number.MAX_SAFE_INTEGER;
    const words = patterns.map((pattern) => requiredWords(pattern).sort((a, b) => crowd(a) - crowd(b))[0] ?? ALWAYS);
    return { key, words, crowd: Math.max(...words.map(crowd)) };
  });
  return options.sort((a, b) => a.crowd - b.crowd)[0];
}

/** The names before the first wildcard. */
function plainFolder(names: readonly string[]): string[] {
  const end = names.findIndex((name) => GLOB_CHARACTER.test(name));
  return names.slice(0, end < 0 ? undefined : end).map((name) => name.toLowerCase());
}

function folderLabels(relation: "at" | "below", anchor: string, folder: readonly string[]): string[] {
  const labels = [`${relation} ${anchor}`];
  for (const name of folder) labels.push(`${labels.at(-1)}/${name}`);
  return labels;
}

function foldersOfPattern({ anchor, names }: TargetPattern): string[] {
  if (anchor === "anywhere") return [ALWAYS];
  const folder = plainFolder(names);
  return [...folderLabels("below", anchor, folder), ...folderLabels("at", anchor, folder).slice(-1)];
}

// Deeper than any pattern. It keeps a very long path from making as many labels.
const DEEPEST_FOLDER = 64;

function foldersOfTarget({ bases }: Target, path: readonly string[]): string[] {
  const folder = plainFolder(path);
  if (folder.length > DEEPEST_FOLDER) return [EVERY_RULE];
  const labels = [ALWAYS];
  for (const [anchor, names] of [
    ["root", []],
    ["home", bases.home],
    ["workspace", bases.workspace],
  ] as const) {
    const base = names?.map((name) => name.toLowerCase());
    if (!base || !(startsWithNames(folder, base) || startsWithNames(base, folder))) continue;
    const rest = folder.slice(base.length);
    labels.push(...folderLabels("at", anchor, rest), ...folderLabels("below", anchor, rest).slice(-1));
  }
  return labels;
}

function file(shelf: Shelf, labels: string[], rule: Rule): void {
  for (const label of new Set([...labels, EVERY_RULE])) {
    const rules = shelf.get(label);
    if (rules) rules.push(rule);
    else shelf.set(label, [rule]);
  }
}

export function indexRules(rules: readonly Rule[]): RuleIndex {
  const index: RuleIndex = new Map();
  const uses = countWords(rules);
  for (const rule of rules) {
    const choice = chooseShelf(rule, uses);
    for (const kind of rule.kinds) {
      const entry: KindIndex = index.get(kind) ?? { unfiled: [], shelves: new Map(), folders: new Map() };
      index.set(kind, entry);
      if (!choice) {
        entry.unfiled.push(rule);
        continue;
      }
      const shelf: Shelf = entry.shelves.get(choice.key) ?? new Map();
      entry.shelves.set(choice.key, shelf);
      file(shelf, choice.words, rule);
      if (choice.key === "target") file(entry.folders, rule.targets?.flatMap(foldersOfPattern) ?? [], rule);
    }
  }
  return index;
}

/** The text in which an effect spells its words for a key. Undefined when it could be any. */
function textFor(key: Key, { situation, effect, target }: Subject): string | undefined {
  switch (key) {
    case "agent":
      return situation.question.agent;
    case "group":
      return situation.standing.groups.join(" ");
    case "program":
      return programOf(effect);
    case "host":
      return hostOf(effect) ?? (picksItsHost(effect) ? undefined : "");
    case "target":
      return target().unknown || target().glob || target().deep ? undefined : target().text;
    case "environment":
    case "platform": {
      const { declared, claimed } = key === "platform" ? situation.platforms : environmentsOf(situation, effect);
      return [declared, ...claimed].join(" ");
    }
  }
}

/** Every rule that might fit the effect, in order of id, so that the order in the file shows nowhere. */
export function candidateRules(index: RuleIndex, subject: Subject): Rule[] {
  const entry = index.get(subject.effect.kind);
  if (!entry) return [];
  const found = new Set(entry.unfiled);
  const take = (shelf: Shelf, labels: string[]): void => {
    for (const label of labels) for (const rule of shelf.get(label) ?? []) found.add(rule);
  };
  for (const [key, shelf] of entry.shelves) {
    const text = textFor(key, subject);
    const target = key === "target" ? subject.target() : undefined;
    if (text !== undefined) take(shelf, [ALWAYS, ...wordsOf(text)]);
    else if (target?.path && !target.unknown && !target.unrooted)
      take(entry.folders, foldersOfTarget(target, target.path));
    else take(shelf, [EVERY_RULE]);
    if (key === "target" && subject.effect.place) {
      const names = namesOfPlace(subject.effect.place);
      take(shelf, mayLandAnywhere(subject.effect) ? [EVERY_RULE] : [ALWAYS, ...names.flatMap(wordsOf)]);
    }
  }
  return [...found].sort((a, b) => (a.settings.id < b.settings.id ? -1 : 1));
}
