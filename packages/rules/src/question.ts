import type { Context, Effect, Elevation, ElevationTerms, Facts, Proposal } from "#protocol";

/** Everything that a verdict depends on, beside the policy. */
export interface Question {
  agent: string;
  proposal: Proposal;
  /** The context in which the effects were worked out. */
  context: Context;
  /** The workspace that the agent was added with. */
  registered?: string;
  effects: Effect[];
  /** What they were worked out with, where that is not the proposal's own facts. */
  facts?: Facts;
  now: Date;
  /** What a rehearsal measured. These go through the same steps, and follow `effects` in the ruling. */
  measured?: Effect[];
  /** Whether a standing grant covers an effect that would ask. `effectsThatAsk` gives those effects. */
  granted?: (effect: Effect) => boolean;
  /** Holds the agent to the level `strict`, whatever the policy says. */
  tightened?: boolean;
  /** The agent's session has read a secret. */
  secretRead?: boolean;
  /** In a replay of a redacted action: what it cost, for a rule whose amount can no longer be read. */
  recordedCost?: number;
  /** An emergency stop, a pause or a spent limit that covers this proposal. It blocks. */
  halt?: Halt;
  /** The agent's elevations that are in force. */
  elevations?: Lift[];
  /** It is no action, but a person's request for this elevation. */
  elevates?: ElevationTerms;
}

/** An elevation, as it bears on decisions. */
export interface Lift extends Pick<Elevation, "id" | "place" | "rules" | "routes" | "blocks"> {
  /** The `routeKey` of each route that approved it. */
  approvedOn: string[];
}

export interface Halt {
  rule: string;
  message: string;
  next: string;
}
