import type { Action, Context, Effect, Facts, Revision, Ruling, Stop } from "#protocol";
import type { Charged, Failure, Lift, Meter, Policy } from "#rules";
import type { StoredGrant } from "./approval/grant-uses.ts";
import type { SlotAnswer, SlotRequest } from "./approval/slots.ts";
import type { ProposalRecord } from "./record.ts";
import type { Person } from "./requests/voters.ts";
import type { Sealed } from "./sealed.ts";

/** What the shell knows without a round trip, as it bears on one agent. */
export interface World {
  /** In milliseconds since 1970. */
  now: number;
  policy: Policy;
  /** Holdpoint's own files. */
  guardedPaths: string[];
  /** What the agent was registered with. */
  agent: { workspace?: string; actsFor?: string };
  /** The agent's `enrolmentOf`. */
  enrolment?: string;
  /** The agent's elevations that are in force, as far as this replica has heard. */
  elevations: Lift[];
  /** The stops and pauses on the agent or any of its sessions, widest first. */
  stops: Stop[];
  tightened: boolean;
  people(): Person[];
  grants(): StoredGrant[];
  /** Whether what a key once signed still counts. */
  acceptsKey(key: string | undefined): boolean;
  /** Why an action cannot be tried before anyone has approved it, if it cannot. */
  barToRehearsal(action: Action, effects: Effect[]): string | undefined;
  /** What the shell has answered so far, by `keyOf` the need. */
  answers: ReadonlyMap<string, unknown>;
}

/**
 * What a step can need first, each with its answer. Asking twice reserves once, and `release` gives back what a
 * proposal has reserved and its record does not keep.
 */
export interface Needs {
  open: [{ sealed: Sealed<unknown> }, unknown];
  seal: [{ value: unknown }, Sealed<unknown>];
  /** Another proposal of the same agent. */
  record: [{ id: string }, ProposalRecord | undefined];
  /** As stored at this moment, where `World.people` may lag. */
  people: [object, Person[]];
  /** From the executor. Without one the input is retried, unless this is the `lastTry`. */
  facts: [{ action: Action; context: Context; lastTry?: boolean }, Facts];
  /** When the session began, if it has. */
  sessionStart: [{ session?: string }, number | undefined];
  secretRead: [{ session?: string }, boolean];
  markSecretRead: [{ session?: string }, unknown];
  /** Answers with the streak's length. */
  failureStreak: [{ session?: string; failure: Failure }, number];
  charge: [
    { account: string[]; meters: Meter[]; ticket: string; how: "take" | "look"; diary?: [Ruling, summary: string] },
    Charged,
  ];
  grantUse: [{ grant: string; ticket: string }, boolean];
  /** Whether an elevation is in force as it is stored at this moment. */
  elevation: [{ id: string }, boolean];
  slot: [SlotRequest, SlotAnswer];
  /** The single-use claim on another request's answer, or on the approval of its edit. */
  claim: [{ what: "answer" | "edit"; id: string; revised?: Revision }, boolean];
  /** Whether people have not just had the same alert. */
  alert: [{ message: string }, boolean];
  /** It is too early for this input. The shell brings it again, and never answers. */
  wait: [{ ms: number }, never];
}

export type Need = { [Name in keyof Needs]: { need: Name } & Needs[Name][0] }[keyof Needs];

export function keyOf(wanted: Need): string {
  return JSON.stringify(wanted);
}

export function isNeed(result: object | undefined): result is Need {
  return result !== undefined && "need" in result;
}

class Unanswered {
  readonly wanted: Need;

  constructor(wanted: Need) {
    this.wanted = wanted;
  }
}

/** What `work` returns, or else the first thing that it needs and the world has not answered. */
export function orNeed<Result>(work: () => Result): Result | Need {
  try {
    return work();
  } catch (error) {
    if (error instanceof Unanswered) return error.wanted;
    throw error;
  }
}

/** The shell's answer. Where there is none yet, this unwinds to `orNeed`. */
export function need<Name extends keyof Needs>({ answers }: World, name: Name, what: Needs[Name][0]): Needs[Name][1] {
  const wanted = { need: name, ...what } as Need;
  const key = keyOf(wanted);
  if (!answers.has(key)) throw new Unanswered(wanted);
  return answers.get(key) as Needs[Name][1];
}

export function open<Value>(world: World, sealed: Sealed<Value>): Value {
  return need(world, "open", { sealed }) as Value;
}

export function seal<Value>(world: World, value: Value): Sealed<Value> {
  return need(world, "seal", { value }) as Sealed<Value>;
}
