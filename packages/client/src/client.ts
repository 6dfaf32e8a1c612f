import type { Action, Measured, Proposal, Status } from "./wire.ts";

export interface WaitOptions {
  /** Seconds to wait for a person or the executor, or true for as long as it takes. */
  wait?: number | boolean;
  /** Gives up waiting, and withdraws the proposal. */
  signal?: AbortSignal;
}

export interface GuardOptions<Args extends unknown[]> extends WaitOptions {
  /** What a call amounts to. By default it is a tool with the function's name, and its arguments. */
  describe?: (...args: Args) => string | Action | Proposal;
}

export interface Outcome {
  exitCode: number;
  output?: string;
  error?: string;
  /** What it changed, where that was measured. */
  measured?: Measured;
}

/** An agent's connection. Every request is retried under the same id, so nothing acts twice. A string is a shell command. */
export interface Holdpoint {
  /** Fires on an emergency stop that covers this agent. After a resume, this property holds a new signal. */
  readonly signal: AbortSignal;
  /** Asks whether the agent may run an action itself. Run it only in the state `allowed` or `approved`. */
  propose(proposal: string | Action | Proposal, options?: WaitOptions): Promise<Status>;
  /** Has the executor run an action, and waits for its end. */
  run(proposal: string | Action | Proposal, options?: WaitOptions): Promise<Status>;
  status(id: string, options?: WaitOptions): Promise<Status>;
  /** Says how an action went that the agent ran itself. */
  report(id: string, outcome: Outcome): Promise<Status>;
  cancel(id: string): Promise<Status>;
  /** Wraps a function: each call is proposed, waits for any approval, runs and is reported, or throws `RefusedError`. */
  guard<Args extends unknown[], Value>(
    fn: (...args: Args) => Value,
    options?: GuardOptions<Args>,
  ): (...args: Args) => Promise<Awaited<Value>>;
  close(): Promise<void>;
}
