// A compiled policy, and a question set against it. These types refer to one another, so they stand together.
import type { Effect, EffectKind, Verdict } from "#protocol";
import type { Target } from "../match/target.ts";
import type { TargetPattern } from "../match/target-pattern.ts";
import type { TimeWindow } from "../match/time-window.ts";
import type { Question } from "../question.ts";
import type { Settings } from "../schema/policy.ts";
import type { RuleSettings } from "../schema/rules.ts";
import type { Envelope } from "./envelope.ts";
import type { Standing } from "./standing.ts";

/** Settings, made ready to decide with. Outside this package, read only `hash` and `settings`. */
export interface Policy {
  /** The SHA-256 of the settings, so comments and layout do not change it. */
  readonly hash: string;
  readonly settings: Settings;
  readonly matrix: Matrix;
  readonly protections: Protections;
  readonly rules: RuleIndex;
  readonly costRules: RuleIndex;
  readonly windows: ReadonlyMap<string, TimeWindow>;
  readonly standing: (agent: string) => Standing;
}

export type Matrix = Partial<Record<EffectKind, Verdict>>;

/** Compiled on first use, since a hook makes one decision, and most change no file. */
export type Patterns = () => TargetPattern[];

export type Protections = Record<"files" | "ownFiles" | "productionConfig" | "ownProductionConfig", Patterns>;

/** A rule's `when`. It throws where it cannot be worked out. */
export type Condition = (situation: Situation, effect: Effect) => boolean;

/** A rule's `cost`. It gives a finite number, 0 or more, or throws. */
export type CostExpression = (situation: Situation, effect: Effect) => number;

/** A rule's CEL, compiled. */
export interface Expressions {
  condition?: Condition;
  cost?: CostExpression;
}

export type Match = NonNullable<RuleSettings["match"]>;

export interface Rule {
  settings: RuleSettings & { verdict: Verdict };
  kinds: readonly EffectKind[];
  /** With the patterns that ignore case in lower case. */
  match: Match;
  targets: TargetPattern[] | undefined;
  during: TimeWindow[] | undefined;
  outside: TimeWindow[] | undefined;
  condition: Condition | undefined;
  cost: CostExpression | undefined;
}

export type Key = "agent" | "group" | "program" | "host" | "environment" | "platform" | "target";

/** Rules by word. Two entries are not words. */
export type Shelf = Map<string, Rule[]>;

export interface KindIndex {
  unfiled: Rule[];
  shelves: Map<Key, Shelf>;
  /** The rules of the target shelf again, by folder: a glob or a recursive effect reaches words that it does not spell. */
  folders: Shelf;
}

export type RuleIndex = Map<EffectKind, KindIndex>;

/** A question, with what the operator set and what the proposal claims put together. */
export interface Situation {
  policy: Policy;
  question: Question;
  standing: Standing;
  envelope: Envelope;
  platforms: Claims;
  environments: Claims;
}

/** One effect under judgement. */
export interface Subject {
  situation: Situation;
  effect: Effect;
  /** Worked out on first use, since most effects meet no pattern. */
  target: () => Target;
}

/** In lower case. What a proposal claims can bring a restriction upon it, and never a permission. */
export interface Claims {
  declared: string[];
  /** Each entry is one claim, under all its names. */
  claimed: string[][];
}
