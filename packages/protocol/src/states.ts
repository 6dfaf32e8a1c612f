export const PASSING_STATES = ["allowed", "pending", "approved", "running"] as const;
export const FINAL_STATES = ["blocked", "rejected", "expired", "cancelled", "succeeded", "failed", "unknown"] as const;

export type FinalState = (typeof FINAL_STATES)[number];
export type State = (typeof PASSING_STATES)[number] | FinalState;

export function isFinal(state: State): state is FinalState {
  return (FINAL_STATES as readonly State[]).includes(state);
}

/** Whether waiting is over: the proposal has ended, or the next move is the agent's. */
export function isSettled({ state, execute }: { state: State; execute: boolean }): boolean {
  return isFinal(state) || (!execute && (state === "allowed" || state === "approved"));
}
