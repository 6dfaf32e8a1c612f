import { type ProposalRef, type Stop, subjectToken } from "#protocol";
import type { Account } from "#rules";
import type { Bucket, Queue } from "../channel.ts";

export interface PolicySource {
  text: string;
  /** The file that it came from. Absent for the default policy. */
  path?: string;
}

export const ACTIVE_POLICY = "active";

export const policyBucket: Bucket<PolicySource> = {
  kind: "bucket",
  name: "policy",
  writers: ["policy"],
  readers: ["classifier", "approvals", "executor", "audit", "chat", "gateway"],
};

/** Keyed by whom they cover. An agent's entry holds the stops of its sessions too. */
export const stopsBucket: Bucket<Stop[]> = {
  kind: "bucket",
  name: "stops",
  writers: ["policy", "gateway", "chat"],
  readers: [],
};

/** What limits remember. An entry outlives the longest period that a limit may have. */
export const accountsBucket: Bucket<Account> = {
  kind: "bucket",
  name: "accounts",
  writers: ["policy"],
  readers: ["gateway"],
  ttl: 32 * 86_400,
};

export function accountKey(name: string[]): string {
  return name.map(subjectToken).join(".");
}

/** The running proposals, so that a stop finds them without reading the whole history. */
export const runningBucket: Bucket<ProposalRef> = {
  kind: "bucket",
  name: "running",
  writers: ["policy"],
  readers: ["gateway"],
  ttl: 2 * 86_400,
};

/** The proposals that a stop may cover. It has a queue of its own, so that it waits behind no other work. */
export const stopEndingsQueue: Queue<ProposalRef & { stop: Stop }> = {
  kind: "queue",
  name: "stop_endings",
  from: ["policy"],
  to: "policy",
  // While the audit backlog is full, each ending is stored but stays unacknowledged.
  inFlight: 100_000,
};

/** By agent: until when it is held to the level `strict`, in milliseconds since 1970. */
export const tightenedBucket: Bucket<number> = {
  kind: "bucket",
  name: "tightened",
  writers: ["policy"],
  readers: ["chat", "gateway"],
};

export interface AlertResponse {
  agent: string;
  response: "tighten" | "stop";
  /** How long to tighten for. */
  seconds?: number;
  reason: string;
}

export const alertResponsesQueue: Queue<AlertResponse> = {
  kind: "queue",
  name: "alert_responses",
  from: ["audit"],
  to: "policy",
};
