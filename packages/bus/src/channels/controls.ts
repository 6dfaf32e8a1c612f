import { type ProposalRef, type Stop, subjectToken } from "#protocol";
import type { Account } from "#rules";
import type { Bucket, Queue, Topic } from "../channel.ts";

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

/** One key, which is rewritten whenever a session is marked as having read a secret. */
export const secretMarksBucket: Bucket<number> = {
  kind: "bucket",
  name: "secret_marks",
  writers: ["policy"],
  readers: [],
};

/** A session's account now holds a row of failures. */
export const failuresTopic: Topic<{ agent: string; session: string }> = {
  kind: "topic",
  name: "failures",
  from: ["policy"],
  to: ["policy"],
};

/** The running proposals, so that a stop finds them without reading the whole history. */
export const runningBucket: Bucket<ProposalRef> = {
  kind: "bucket",
  name: "running",
  writers: ["policy"],
  readers: [],
  ttl: 2 * 86_400,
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
