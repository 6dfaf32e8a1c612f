import type { Person } from "#lifecycle";
import type { Bucket } from "../channel.ts";

export interface Agent {
  name: string;
  tokenHash: string;
  workspace?: string;
  /** The person for whom it acts. */
  actsFor?: string;
  /** The public key in its NATS credentials. */
  natsKey?: string;
  /** Keys that it once had, which NATS must go on refusing. */
  revokedNatsKeys: string[];
  revoked: boolean;
  /** Registered by the gateway itself, with the token from the secrets. */
  builtIn?: boolean;
  /** A host that acts with the local agent's token, and has none of its own. */
  local?: boolean;
}

export const agentsBucket: Bucket<Agent> = {
  kind: "bucket",
  name: "agents",
  writers: ["gateway"],
  readers: ["classifier", "policy", "executor", "chat"],
};

export const peopleBucket: Bucket<Person> = {
  kind: "bucket",
  name: "people",
  writers: ["gateway"],
  readers: ["policy", "approvals", "chat"],
};
