import type { AuditEvent, AuditQuestion, Verification } from "#protocol";
import type { Bucket, Call, Statement } from "../channel.ts";
import type { Piece } from "../long-answers.ts";
import type { Signed } from "../secrets/keyring.ts";

/** The end of the hash chain at one moment. */
export interface Checkpoint {
  /** Of this statement, and of the hashes that it covers. */
  version: number;
  seq: number;
  hash: string;
  /** When that event was recorded. */
  time: string;
  /** The last event that retention has dropped. */
  start?: { seq: number; hash: string };
}

export const checkpointStatement: Statement<Checkpoint> = { kind: "statement", name: "checkpoint", signers: ["audit"] };

export interface ChainHead {
  checkpoint: Signed<Checkpoint>;
  /** The last batch, compressed with Brotli and in base64, until it is known to be in ClickHouse. */
  unsettled?: string;
}

export const chainBucket: Bucket<ChainHead> = { kind: "bucket", name: "chain", writers: ["audit"], readers: [] };

export const verifiedBucket: Bucket<Verification & { time: string }> = {
  kind: "bucket",
  name: "verified",
  writers: ["audit"],
  readers: [],
};

/** How far the search for anomalies has come. */
export interface Scan {
  seq: number;
  /** When each matter was last seen, in milliseconds, so that one episode raises one alert. */
  raised: Record<string, number>;
  /** Whether later events were already waiting. */
  behind?: boolean;
  /** Stored with the advance, and kept until they are known to be sent. */
  unsent: (AuditEvent & { type: "alert" })[];
}

export const scanBucket: Bucket<Scan> = { kind: "bucket", name: "scan", writers: ["audit"], readers: [] };

/** How far the record has been sent to an OpenTelemetry collector. */
export interface Position {
  seq: number;
  /** The replica that sends, and until when no other will, in milliseconds since 1970. */
  lease?: { holder: string; until: number };
}

export const OTLP_POSITION = "otlp";

export const positionsBucket: Bucket<Position> = { kind: "bucket", name: "positions", writers: ["audit"], readers: [] };

export interface AuditRequest {
  name: AuditQuestion;
  params: unknown;
  /** SQL may then read the views and nothing else. */
  viewsOnly?: boolean;
}

export const auditCall: Call<AuditRequest, Piece> = {
  kind: "call",
  name: "audit",
  from: ["gateway"],
  to: ["audit"],
};
