import type { ProposalRef, Result, Status } from "#protocol";
import type { Call, Queue, Statement } from "../channel.ts";
import type { Signed } from "../secrets/keyring.ts";
import type { Sealed } from "../vault.ts";

/** Leave to run one action once. */
export interface Grant extends ProposalRef {
  digest: string;
  expiresAt: string;
}

export const grantStatement: Statement<Grant> = { kind: "statement", name: "grant", signers: ["policy"] };

/** The part of a proposal's record that belongs to its run. */
export interface ExecutionRecord {
  run: string;
  startedAt: string;
}

export function executionStatusOf({ startedAt }: ExecutionRecord): Status["execution"] {
  return { startedAt };
}

export const grantsQueue: Queue<Signed<Grant>> = {
  kind: "queue",
  name: "grants",
  from: ["policy"],
  to: "executor",
  inFlight: 16,
};

/** Asks to begin a run. The reply names the one run that may. */
export const claimsQueue: Queue<ProposalRef & { run: string }, { run?: string }> = {
  kind: "queue",
  name: "claims",
  from: ["executor"],
  to: "policy",
};

export type Outcome = ProposalRef &
  (
    | { type: "finished"; run: string; exitCode: number; result: Sealed<Result>; outputHash: string }
    | { type: "refused"; why: string }
    | { type: "lost"; run: string }
  );

export const outcomesQueue: Queue<Outcome> = { kind: "queue", name: "outcomes", from: ["executor"], to: "policy" };

/** Keyed by run. Only the executor that has the run in hand answers. */
export const runAliveCall: Call<null, true> = { kind: "call", name: "run_alive", from: ["executor"], to: ["executor"] };
