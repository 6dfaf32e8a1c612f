import type { Context, Effect, Proposal } from "#protocol";

/** Everything that a verdict depends on, beside the policy. */
export interface Question {
  agent: string;
  proposal: Proposal;
  /** The context in which the effects were worked out. */
  context: Context;
  effects: Effect[];
  now: Date;
}
