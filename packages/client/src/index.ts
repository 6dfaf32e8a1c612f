export { type CheckOptions, check } from "./check.ts";
export type { GuardOptions, Holdpoint, Outcome, WaitOptions } from "./client.ts";
export { type ConnectOptions, connect } from "./connect.ts";
export { RefusedError } from "./refusal.ts";
export type { Action, Context, Decision, Effect, Proposal, Status } from "./wire.ts";
export { HoldpointError } from "./wire.ts";
