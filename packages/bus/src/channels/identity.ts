import type { ChatPlatform, PersonProfile } from "#protocol";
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
  /** A host that acts with the local agent's token, and has none of its own. */
  local?: boolean;
}

export const agentsBucket: Bucket<Agent> = {
  kind: "bucket",
  name: "agents",
  writers: ["gateway"],
  readers: ["classifier", "policy", "executor", "chat"],
};

export interface Person extends PersonProfile {
  tokenHash: string;
  revoked: boolean;
}

/** Who holds a chat id. A revoked person is found too, so that their id does not pass for a stranger's. */
export function personByChatId(people: Person[], platform: ChatPlatform, user: string): Person | undefined {
  const holders = people.filter(({ chat }) => chat?.[platform] === user);
  return holders.find(({ revoked }) => !revoked) ?? holders[0];
}

export const peopleBucket: Bucket<Person> = {
  kind: "bucket",
  name: "people",
  writers: ["gateway"],
  readers: ["policy", "approvals", "chat"],
};
