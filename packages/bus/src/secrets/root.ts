import { generateKeyPairSync, randomBytes } from "node:crypto";
import { z } from "zod";
import { LOCAL_AGENT, LOCAL_APPROVER } from "#protocol";
import { SERVICES } from "../channel.ts";
import { createNatsAuthority, natsAuthoritySchema, newNatsUser } from "./nats-authority.ts";
import { newToken } from "./tokens.ts";

const SECRETS_VERSION = 1;

const SIGNERS = ["policy", "gateway", "chat", "audit"];

/** Who gets a share of the secrets: each service, and the step that provisions streams. */
export const HOLDERS = [...SERVICES, "setup"] as const;
export type Holder = (typeof HOLDERS)[number];

/** The identities with which the CLI acts on the machine that holds the state folder. */
export const LOCAL_NAMES = { agent: LOCAL_AGENT, approver: LOCAL_APPROVER, operator: "operator" } as const;
export type LocalIdentity = keyof typeof LOCAL_NAMES;

/** A staged key is accepted but not yet used, so that replicas can learn of it one at a time. */
const staged = z.boolean().optional();

/** Every secret of one installation. In each list, the newest key comes last. */
export const rootSecretsSchema = z.object({
  version: z.literal(SECRETS_VERSION),
  nats: natsAuthoritySchema,
  natsUsers: z.array(z.object({ holder: z.string(), key: z.string(), seed: z.string(), staged })).default([]),
  retiredNatsKeys: z.array(z.string()).default([]),
  signingKeys: z.array(
    z.object({ id: z.string(), signer: z.string(), privateKey: z.string(), publicKey: z.string(), staged }),
  ),
  dataKeys: z.array(z.object({ id: z.string(), key: z.string(), staged })),
  tokens: z.object({ agent: z.string(), approver: z.string(), operator: z.string() }),
});
export type RootSecrets = z.infer<typeof rootSecretsSchema>;

export type RotatingKeys = Pick<RootSecrets, "natsUsers" | "signingKeys" | "dataKeys">;

const keyId = (): string => randomBytes(6).toString("hex");

export function newKeys(): RotatingKeys {
  return {
    natsUsers: HOLDERS.map((holder) => ({ holder, ...newNatsUser() })),
    signingKeys: SIGNERS.map((signer) => ({
      id: keyId(),
      signer,
      ...generateKeyPairSync("ed25519", {
        privateKeyEncoding: { type: "pkcs8", format: "pem" },
        publicKeyEncoding: { type: "spki", format: "pem" },
      }),
    })),
    dataKeys: [{ id: keyId(), key: randomBytes(32).toString("base64") }],
  };
}

export async function createRootSecrets(): Promise<RootSecrets> {
  return {
    version: SECRETS_VERSION,
    nats: await createNatsAuthority(),
    ...newKeys(),
    retiredNatsKeys: [],
    tokens: {
      agent: newToken("agent", LOCAL_NAMES.agent),
      approver: newToken("person", LOCAL_NAMES.approver),
      operator: newToken("person", LOCAL_NAMES.operator),
    },
  };
}
