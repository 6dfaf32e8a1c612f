import type { Role } from "#protocol";
import type { Bucket } from "../channel.ts";

export interface Agent {
  name: string;
  tokenHash: string;
  workspace?: string;
  /** The public key in its NATS credentials. */
  natsKey?: string;
  /** Keys that it once had, which NATS must go on refusing. */
  revokedNatsKeys: string[];
  revoked: boolean;
}

export const agentsBucket: Bucket<Agent> = {
  kind: "bucket",
  name: "agents",
  writers: ["gateway"],
  readers: ["classifier", "policy", "executor", "chat"],
};

export interface Person {
  name: string;
  tokenHash: string;
  roles: Role[];
  revoked: boolean;
}

export const peopleBucket: Bucket<Person> = {
  kind: "bucket",
  name: "people",
  writers: ["gateway"],
  readers: ["policy", "approvals", "chat"],
};
