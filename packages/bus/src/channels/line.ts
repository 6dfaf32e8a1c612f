import type { Classified, Input } from "#lifecycle";
import type { AuditEvent, ErrorReply, ProposalRef, Status } from "#protocol";
import { type Bucket, type Call, type Queue, SERVICES } from "../channel.ts";
import type { ReleasedRecord, StoredRecord } from "../stored-record.ts";

export const classifiedQueue: Queue<Classified, Status | ErrorReply> = {
  kind: "queue",
  name: "classified",
  // The executor proposes the undo of a remote change, whose effects only it knows, and the gateway an elevation.
  from: ["classifier", "executor", "gateway"],
  to: "policy",
  inFlight: 2000,
  fairShare: { each: 256, total: 10_000 },
};

export type AgentNews = ProposalRef & Extract<Input, { type: "cancel" | "report" }>;

export const agentNewsQueue: Queue<AgentNews, Status | ErrorReply> = {
  kind: "queue",
  name: "agent_news",
  // The gateway withdraws a request for an elevation.
  from: ["policy", "gateway"],
  to: "policy",
};

/** Every message waits equally long, so the queue is in order of `due`. */
export const watchdogQueue: Queue<{ due: string; proposals: ProposalRef[] }> = {
  kind: "queue",
  name: "watchdog",
  from: ["policy"],
  to: "policy",
  inFlight: 16,
};

/** Its messages are the lines of `encodeEvents`, and only `Bus.record` sends them. */
export const eventsQueue: Queue<never> = {
  kind: "queue",
  name: "events",
  from: SERVICES,
  to: "audit",
  inFlight: 10_000,
  maxBytes: 1024 ** 3,
};

/** Each `alert` event also comes here, so that a person is told. */
export const alertsQueue: Queue<AuditEvent & { type: "alert" }> = {
  kind: "queue",
  name: "alerts",
  from: SERVICES,
  to: "chat",
  inFlight: 16,
  maxAgeSeconds: 86_400,
};

export const proposalsBucket: Bucket<StoredRecord | ReleasedRecord> = {
  kind: "bucket",
  name: "proposals",
  writers: ["policy"],
  readers: ["executor", "chat", "gateway"],
  ttl: "retention",
};

/** The pending proposals, so that listing them does not read the whole history. */
export const pendingBucket: Bucket<ProposalRef> = {
  kind: "bucket",
  name: "pending",
  writers: ["policy"],
  readers: ["chat", "gateway"],
  ttl: "retention",
};

/** Pieces of ciphertext too large for one message. */
export const vaultBucket: Bucket<string> = {
  kind: "bucket",
  name: "vault",
  writers: ["classifier", "policy", "executor", "chat", "gateway"],
  readers: [],
  ttl: "retention",
};

/** Keyed by service. Whether it is ready. */
export const pingCall: Call<null, boolean> = { kind: "call", name: "ping", from: ["gateway"], to: SERVICES };
