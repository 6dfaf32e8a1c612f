import type { Holder, Person } from "#lifecycle";
import type { Bucket, Call, Statement } from "../channel.ts";

export interface Agent extends Holder {
  workspace?: string;
  /** The person for whom it acts. */
  actsFor?: string;
  addedBy?: string;
  /** Keys that it once had, which NATS must go on refusing. */
  revokedNatsKeys: string[];
  /** The same for credentials that expire: each key, and when it does. */
  revokedUntil?: Record<string, string>;
  /** A host that acts with the local agent's token, and has none of its own. */
  local?: boolean;
  /** An issuer vouches for it. Its tokens are signed and not stored, since any number of replicas may each hold one. */
  workload?: {
    issuer: string;
    /** The claims that made its name, as they were before they were made fit for one. */
    claims: string;
    /** The one key of all its NATS credentials. It opens nothing without a JWT, which is never stored. */
    natsSeed: string;
  };
}

export const agentsBucket: Bucket<Agent> = {
  kind: "bucket",
  name: "agents",
  writers: ["gateway"],
  readers: ["classifier", "policy", "executor", "chat"],
  purged: true,
};

/** `enrolment` is the agent's `tokenHash`, so that a token ends with the enrolment for which it was issued. */
export const workloadTokenStatement: Statement<{ enrolment: string; expiresAt: string }> = {
  kind: "statement",
  name: "workload_token",
  signers: ["gateway"],
};

/** When each of these agents last proposed anything. */
export const lastUsesCall: Call<string[], Record<string, string>> = {
  kind: "call",
  name: "last_uses",
  from: ["gateway"],
  to: ["audit"],
};

export const peopleBucket: Bucket<Person> = {
  kind: "bucket",
  name: "people",
  writers: ["gateway"],
  readers: ["policy", "approvals", "chat"],
};
