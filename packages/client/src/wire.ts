// What the SDK shows of the protocol. The packed client gets these declarations written out, so that it needs no zod.
export type { Action, Context, Decision, Effect, Measured, Proposal, Status } from "#protocol";
export { HoldpointError } from "#protocol";
