// Values are ordinary strings in which a control character stands for what cannot be known. So `"$X/build"` keeps
// its known half, and passes through joins, nested shells and parsers like any other text.

import { cutShort } from "./redact/index.ts";

/** Any text at all. No action can hold a NUL, so this never collides with real input. */
export const UNKNOWN = "\0";
/** Unknown text that came from a secret variable. */
export const SECRET = "\0\u0001";
/** Unknown text that describes a system's settings, among which may be secrets. */
export const SETTINGS = "\0settings";
/** Text that could be worked out, but for a limit on its length or on the number of possibilities. See `relyOn`. */
export const UNREAD = "\0\u0003";
/** A number, date or id: unknown, but with no slash, space or leading dash. */
export const SOME_WORD = "\u0002";

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN) && !text.includes(SOME_WORD);
}

export function holdsSecret(text: string | undefined): boolean {
  return text?.includes(SECRET) ?? false;
}

/** A value as a person reads it. */
export function shown(text: string, longest = 200): string {
  const short = text.length > longest ? cutShort(text, longest - 1) : text;
  if (isKnown(short)) return short;
  return short.replaceAll(SECRET, "…").replaceAll(UNREAD, "…").replaceAll(UNKNOWN, "…").replaceAll(SOME_WORD, "*");
}

const wordSets = new Map<string, ReadonlySet<string>>();

/** The words of a space-separated constant, split on first use so that loading the package costs nothing. */
export function wordsOf(list: string): ReadonlySet<string> {
  let words = wordSets.get(list);
  if (!words) {
    words = new Set(list.trim().split(/\s+/));
    wordSets.set(list, words);
  }
  return words;
}

export function isOneOf(word: string | undefined, list: string): boolean {
  return word !== undefined && wordsOf(list).has(word);
}

/** Matches `*` and `?` without backtracking further than the last star. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let at = 0;
  let star = -1;
  let resume = 0;
  for (let from = 0; from < text.length; ) {
    if (pattern[at] === "*") {
      star = at++;
      resume = from;
    } else if (pattern[at] === "?" || pattern[at] === text[from]) {
      at++;
      from++;
    } else if (star < 0) return false;
    else {
      at = star + 1;
      from = ++resume;
    }
  }
  while (pattern[at] === "*") at++;
  return at === pattern.length;
}

/** One word of shell text that expands to exactly this value. */
export function quoted(value: string): string {
  return `'${value.replaceAll("'", "'\\''")}'`;
}

const patterns = new Map<string, RegExp>();

export function wholeWord(pattern: string): RegExp {
  let compiled = patterns.get(pattern);
  if (!compiled) {
    compiled = new RegExp(`^(?:${pattern})$`, "s");
    patterns.set(pattern, compiled);
  }
  return compiled;
}
