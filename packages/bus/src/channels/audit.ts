import type { Rows, Verification } from "#protocol";
import type { Bucket, Call, Statement } from "../channel.ts";
import type { Signed } from "../secrets/keyring.ts";

/** The end of the hash chain. */
export interface Checkpoint {
  seq: number;
  hash: string;
}

export const checkpointStatement: Statement<Checkpoint> = { kind: "statement", name: "checkpoint", signers: ["audit"] };

export interface ChainHead {
  checkpoint: Signed<Checkpoint>;
  /** The last batch of rows, gzipped and in base64, until it is known to be in ClickHouse. */
  unsettled?: string;
}

export const chainBucket: Bucket<ChainHead> = { kind: "bucket", name: "chain", writers: ["audit"], readers: [] };

export const verifyCall: Call<null, Verification> = { kind: "call", name: "verify", from: ["gateway"], to: ["audit"] };

export const sqlCall: Call<{ query: string }, Rows> = { kind: "call", name: "sql", from: ["gateway"], to: ["audit"] };
