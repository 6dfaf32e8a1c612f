import type {
  Action,
  ActionOf,
  ChangeList,
  Context,
  Effect,
  Facts,
  Impact,
  LiveOutput,
  ProposalRef,
  Result,
  Status,
  UndoReport,
} from "#protocol";
import { HoldpointError, subjectToken } from "#protocol";
import type { Policy } from "#rules";
import type { Bus } from "../bus.ts";
import type { Bucket, Call, Queue, Statement } from "../channel.ts";
import type { Signed } from "../secrets/keyring.ts";
import type { Sealed } from "../vault.ts";

export const DEFAULT_POOL = "default";

/** The pool whose executors hold a workspace: the one that lists the nearest folder above it. */
export function poolOf({ settings }: Policy, workspace = ""): string {
  const holders = Object.entries(settings.execution?.pools ?? {}).flatMap(([pool, { workspaces }]) =>
    workspaces.map((folder) => ({ pool, folder: folder.replace(/\/*$/, "/") })),
  );
  const nearestFirst = holders.sort((first, second) => second.folder.length - first.folder.length);
  return nearestFirst.find(({ folder }) => `${workspace}/`.startsWith(folder))?.pool ?? DEFAULT_POOL;
}

/**
 * `rehearse` runs a local action that nobody has approved, and shows its output to nobody. `run` runs an action that
 * may run. Both only hold what it changed in the workspace: it takes a grant to `apply` to change that.
 */
export type Task = "rehearse" | "run" | "apply";

/** Leave to do one task for one action, once. */
export interface Grant extends ProposalRef {
  task: Task;
  digest: string;
  /** Tells this grant from earlier ones for the same action. */
  serial: number;
  /** The measurement that was decided on: the change set to apply, or the count of rows. */
  changeDigest?: string;
  rows?: number;
  expiresAt: string;
}

export const grantStatement: Statement<Grant> = { kind: "statement", name: "grant", signers: ["policy"] };

/** The part of a proposal's record that belongs to its run. */
export interface ExecutionRecord {
  pool: string;
  workspace?: string;
  task: Task;
  serial: number;
  /** The one run that has claimed the task. */
  run?: string;
  startedAt?: string;
  /** Binds votes and the next grant to what was measured. */
  changeDigest?: string;
  /** What was measured, in plain words. */
  impact?: string;
  counts?: Impact;
  changes?: Sealed<ChangeList>;
  /** The change set's name at the executor. */
  changeSet?: string;
  /** The result, which the agent gets once the changes are applied. */
  heldResult?: Sealed<Result>;
  rows?: number;
}

export function executionStatusOf({ workspace, startedAt, impact, counts }: ExecutionRecord): Status["execution"] {
  return { workspace, startedAt, impact, counts };
}

/** Keyed by pool, like every channel to the executor that is not keyed by run. */
export const grantsQueue: Queue<Signed<Grant>> = {
  kind: "queue",
  name: "grants",
  from: ["policy"],
  to: "executor",
  inFlight: 16,
};

export type Claim = Pick<Grant, "agent" | "id" | "digest" | "serial"> & {
  run: string;
  /** The facts as they are now, where they are not those that were approved. Nothing may then run. */
  changed?: Sealed<Facts>;
};

/** Asks to begin a run. The reply names the one run that may. */
export const claimsQueue: Queue<Claim, { run?: string }> = {
  kind: "queue",
  name: "claims",
  from: ["executor"],
  to: "policy",
};

/** A change set that an executor holds. */
export interface Held {
  digest: string;
  impact: Impact;
  effects: Sealed<Effect[]>;
  changes: Sealed<ChangeList>;
}

export interface Finished {
  type: "finished";
  exitCode: number;
  result: Sealed<Result>;
  outputHash: string;
  limit?: string;
  held?: Held;
}

/** The rows that a write has changed. Its transaction stays open until the reply. */
export interface Counted {
  type: "counted";
  effects: Sealed<Effect[]>;
  /** More than this many need an approval of their own. */
  maxRows: number;
}

export type Outcome = ProposalRef & { run: string } & (
    | Finished
    | Counted
    | { type: "refused"; why: string }
    | { type: "lost" }
  );

/** The reply names the run that may go on, if any. */
export const outcomesQueue: Queue<Outcome, { run?: string }> = {
  kind: "queue",
  name: "outcomes",
  from: ["executor"],
  to: "policy",
};

/** Change sets that will never be applied. */
export const discardsQueue: Queue<{ changeSet: string }> = {
  kind: "queue",
  name: "discards",
  from: ["policy"],
  to: "executor",
};

/** Keyed by run. Only the executor that has the run in hand answers, with its output from these offsets on. */
export const liveOutputCall: Call<{ stdout: number; stderr: number }, LiveOutput> = {
  kind: "call",
  name: "live_output",
  from: ["executor", "gateway"],
  to: ["executor"],
};

export const redirectCall: Call<ProposalRef & { action: ActionOf<"http"> }, { objection?: string }> = {
  kind: "call",
  name: "redirect",
  from: ["executor"],
  to: ["policy"],
};

interface FactsRequest {
  agent: string;
  action: Action;
  context: Context;
}

export const factsCall: Call<FactsRequest, Facts> = {
  kind: "call",
  name: "facts",
  from: ["classifier", "policy"],
  to: ["executor"],
};

/** Longer than gathering may take, and shorter than the ten seconds that callers wait for a service. */
const FACTS_MS = 8000;

/** What the executor sees of the workspace. Throws `unavailable` without it, since facts can only add risk. */
export async function executorFacts(bus: Bus, policy: Policy, request: FactsRequest): Promise<Facts> {
  const key = poolOf(policy, request.context.workspace);
  return bus.call(factsCall, request, { key, timeoutMs: FACTS_MS }).catch((cause: unknown) => {
    const message = `No executor of the pool "${key}" could look at the workspace, so nothing was decided or run. Check that one runs, then retry.`;
    throw new HoldpointError("unavailable", message, { cause });
  });
}

/** An action whose changes are in a workspace, and have not been undone. */
export interface Applied extends ProposalRef {
  session?: string;
  pool: string;
  changeSet: string;
  impact: string;
  appliedAt: number;
}

export const appliedBucket: Bucket<Applied> = {
  kind: "bucket",
  name: "applied",
  writers: ["executor"],
  readers: ["gateway"],
  ttl: "retention",
};

/** A part that is left out matches any. */
export function appliedKey({ agent, session, id }: Partial<Applied>): string {
  return [agent, session, id].map((part) => (part === undefined ? "*" : subjectToken(part))).join(".");
}

/** Takes back one action, or else all of a session's. */
export interface UndoOrder {
  agent: string;
  id?: string;
  session?: string;
  /** The person who asked. Without one, it is done only if the policy reverts failed sessions. */
  by?: string;
  /** Nothing applied later than this is undone. */
  orderedAt: number;
}

export const undoStatement: Statement<UndoOrder> = { kind: "statement", name: "undo", signers: ["gateway", "policy"] };

export const undoQueue: Queue<Signed<UndoOrder>, UndoReport> = {
  kind: "queue",
  name: "undo",
  from: ["gateway", "policy"],
  to: "executor",
  inFlight: 1,
  maxAgeSeconds: 600,
};
