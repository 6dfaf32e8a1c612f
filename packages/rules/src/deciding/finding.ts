import { cutShort } from "#effects";
import {
  describeEffect,
  type Effect,
  type Layer,
  type Observation,
  type StopScope,
  stricter,
  type Verdict,
} from "#protocol";

/** One rule's word on one effect, or on the whole action. */
export interface Finding extends Observation {
  next?: string | undefined;
  /** Only a person's answer to this very request settles it: no standing grant and no fallback. */
  needsPerson?: boolean;
  stop?: StopScope | undefined;
  /** The layer that earns its allow. */
  reliesOn?: Layer;
  /** The elevations without which its effect would have had a stricter verdict. */
  elevations?: string[];
}

export function strictest(findings: readonly Finding[]): Verdict {
  let verdict: Verdict = "allow";
  for (const finding of findings) verdict = stricter(verdict, finding.verdict);
  return verdict;
}

const LONGEST_QUOTE = 200;

/** Agents' text can be of any length, and a message has to stay readable. */
export function shorten(text: string): string {
  return text.length > LONGEST_QUOTE ? cutShort(text, LONGEST_QUOTE) : text;
}

/** A sentence that says what the effect does, and then why that matters. */
export function explain(effect: Effect, because: string): string {
  return `This ${describeEffect({ why: shorten(effect.why), place: effect.place })}. ${because}`;
}

/** What a built-in rule has against an effect. */
export type Objection = readonly [verdict: Verdict, because: string, next?: string];
