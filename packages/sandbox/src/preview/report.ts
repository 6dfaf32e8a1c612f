// Turns what a module found into the preview that files have too.
import { structuredPatch } from "diff";
import { stringify } from "yaml";
import { HIDDEN, namesSecret, redact, redactClause } from "#effects";
import {
  type ChangedItem,
  canonicalJson,
  changesElsewhere,
  clip,
  type Effect,
  type PreviewedSystem,
  sha256,
  UNDO_CAVEATS,
} from "#protocol";
import { Masker } from "../mask/masker.ts";
import type { Measurement } from "../measure/measure.ts";
import type { Found } from "./system.ts";

const MOST_LISTED = 2000;
const MOST_NAMES = 100;
const LONGEST_DIFF = 32 * 1024;
const ALL_DIFFS = 1024 * 1024;
const MOST_EDITED_LINES = 2000;

export const digestOf = (identity: unknown): string => sha256(canonicalJson({ identity }));

export function measurementOf(system: PreviewedSystem, found: Found, secrets: string[]): Measurement {
  const { consequence, items, counts, effects, identity, undo } = found;
  const masker = new Masker(secrets.map((value) => ({ value, placeholder: HIDDEN })));
  const clause = (text: string): string => clip(redactClause(masker.hide(text)), 600);
  let room = ALL_DIFFS;
  const remote = items.slice(0, MOST_LISTED).map(({ diff, note, path, ...item }): ChangedItem => {
    const named = { ...item, path: clause(path), note: note && clause(note) };
    if (!diff) return named;
    room -= Math.min(diff.length, LONGEST_DIFF);
    return room < 0
      ? { ...named, noDiff: "too large" }
      : { ...named, diff: clip(redact(masker.hide(diff)), LONGEST_DIFF) };
  });
  return {
    digest: digestOf(identity),
    effects,
    impact: {
      ...{ ...counts, renamed: 0, buildOutput: 0, system },
      summary: clause(consequence) + UNDO_CAVEATS[undo],
      unrestorable: items.filter(({ unrestorable }) => unrestorable).length,
      undoable: undo === "whole",
      names: remote.slice(0, MOST_NAMES).map(({ path }) => path),
    },
    list: { remote, files: [], omitted: items.length - remote.length },
  };
}

/** "Deletes 2 objects, changes 1 object and creates 3 objects". */
export function sentenceOf(clauses: (string | false | undefined)[], otherwise: string): string {
  const text = new Intl.ListFormat("en-GB").format(
    clauses.filter((each) => typeof each === "string" && each !== "") as string[],
  );
  return text ? text.charAt(0).toUpperCase() + text.slice(1) : otherwise;
}

/** A measured change lands where the action does, through the same program. */
export function measuredEffect(
  predicted: Effect[],
  own: Pick<Effect, "kind" | "target" | "why"> & Partial<Effect>,
): Effect {
  const remote = predicted.filter(changesElsewhere);
  const like = remote.find(({ kind }) => kind === own.kind);
  const { safer: _safer, count: _count, ...template } = like ?? remote[0] ?? {};
  const risk = like?.risk ?? (own.kind.endsWith(".write") ? remote[0]?.risk : undefined) ?? "dangerous";
  return { scope: "remote", network: true, ...template, risk, ...own };
}

type Path = (string | number)[];
type Fields = Record<string, unknown>;

/** Text under a key that names a secret, or in a pair whose `name` does. */
function isNamedSecret(key: string, parent: Fields): boolean {
  return namesSecret(key === "value" && typeof parent.name === "string" ? parent.name : key);
}

function masked(
  value: unknown,
  old: unknown,
  isSecret: (path: Path) => boolean,
  path: Path = [],
  isNamed = false,
): unknown {
  if (value === undefined || value === null) return value;
  if (isSecret(path) || (isNamed && typeof value === "string"))
    return old === undefined || JSON.stringify(old) === JSON.stringify(value) ? HIDDEN : `${HIDDEN} (changed)`;
  if (typeof value !== "object") return value;
  const below = (key: string | number, child: unknown): unknown =>
    masked(
      child,
      (old as Fields | undefined)?.[key],
      isSecret,
      [...path, key],
      isNamedSecret(String(key), value as Fields),
    );
  if (Array.isArray(value)) return value.map((child, at) => below(at, child));
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, below(key, child)]));
}

/** The difference between two values as YAML, with no secret in it. A side that is absent is empty. */
export function diffOf(before: unknown, after: unknown, isSecret: (path: Path) => boolean): string {
  const text = (value: unknown): string =>
    value === undefined || value === null
      ? ""
      : stringify(value, { lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false });
  const [old, fresh] = [text(masked(before, before, isSecret)), text(masked(after, before ?? undefined, isSecret))];
  const patch = structuredPatch("", "", old, fresh, "", "", { maxEditLength: MOST_EDITED_LINES });
  if (!patch) return marked("-", old) + marked("+", fresh);
  return patch.hunks.map(({ lines }) => `${lines.join("\n")}\n`).join("@@\n");
}

/** Each line behind a diff's sign. */
export function marked(sign: string, text: string): string {
  return text
    ? `${text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line)
        .join("\n")}\n`
    : "";
}
