// An effect quotes a value without the name or flag that marked it as secret, so it is searched for the value itself.
import type { Action, Effect, Facts } from "#protocol";
import { HIDDEN, redact, redactAction } from "./index.ts";

export type Redactor = (text: string) => string;

const MOST_SECRETS = 100;
/** A secret is found by its first characters, so a shorter one is not. */
const START = 6;
const WORD = new RegExp(`[!-~]{${START},}`, "g");
/** Plain words are left, or an agent could strike words from a ruling by calling them passwords. */
const NOT_PLAIN = /\d|[a-z][A-Z]|[!#$%&*+=?@^_]/;
const CUT = "…";

/** Unlike `toLowerCase`, this keeps every position. */
const folded = (text: string): string => text.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());

/** The values that redaction hides in an action and its scripts. One that also stands in the open is no secret. */
export function secretsIn(action: Action, facts: Facts = {}): string[] | undefined {
  const hidden: string[] = [];
  const shown = redactAction(action, hidden);
  const scripts = Object.values(facts.scripts ?? {}).map((script) => redact(script, hidden));
  if (hidden.length === 0) return undefined;
  const open = folded(JSON.stringify([shown, { ...facts, scripts, instructions: undefined }]));
  const words = hidden.flatMap((value) => value.match(WORD) ?? []).filter((word) => NOT_PLAIN.test(word));
  return [...new Set(words.map(folded))].slice(0, MOST_SECRETS).filter((word) => !open.includes(word));
}

/** As `redact`, and it also hides what `secretsIn` found: in any case of letters, whole or cut short. */
export function redactorFor(secrets: string[] = []): Redactor {
  if (secrets.length === 0) return redact;
  const starts = new RegExp(secrets.map((secret) => secret.slice(0, START).replace(/\W/g, "\\$&")).join("|"), "g");
  return (original) => {
    const text = redact(original);
    const searched = folded(text);
    let result = "";
    let copied = 0;
    for (let found = starts.exec(searched); found; found = starts.exec(searched)) {
      const { end, isSecret } = longestMatch(searched, found.index, secrets);
      // Going on from the end of a near miss too keeps the time linear.
      starts.lastIndex = end;
      if (!isSecret) continue;
      result += text.slice(copied, found.index) + HIDDEN;
      copied = end;
    }
    return result + text.slice(copied);
  };
}

export function quotesSecret(
  { target, why, place }: Pick<Effect, "target" | "why" | "place">,
  hide: Redactor,
): boolean {
  return [target, why, ...Object.values(place ?? {})].some((text) => hide(text) !== text);
}

function longestMatch(text: string, from: number, secrets: string[]): { end: number; isSecret: boolean } {
  let [end, isSecret] = [from, false];
  for (const secret of secrets) {
    let length = 0;
    while (length < secret.length && text[from + length] === secret[length]) length++;
    end = Math.max(end, from + length);
    isSecret ||= length === secret.length;
  }
  return { end, isSecret: isSecret || text[end] === CUT };
}
