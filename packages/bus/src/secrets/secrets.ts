import { generateKeyPairSync, randomBytes } from "node:crypto";
import { z } from "zod";
import { FORMAT_VERSION, sha256 } from "#protocol";
import type { ServiceName } from "../channel.ts";
import { vaultBucket } from "../channels/line.ts";
import { servicePermissions } from "../permissions.ts";
import type { Keys } from "./keyring.ts";
import { createNatsAuthority, mintUser, type NatsAuthority, natsAuthoritySchema } from "./nats-authority.ts";
import { newToken } from "./tokens.ts";

const SIGNERS = ["policy", "gateway", "chat", "audit"];

/** The identities with which the CLI acts on the machine that holds the state folder. */
export const LOCAL_NAMES = { agent: "cli", approver: "approver", operator: "operator" } as const;
export type LocalIdentity = keyof typeof LOCAL_NAMES;

/** Every secret of one installation. In each list, the newest key comes last. */
export const rootSecretsSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  nats: natsAuthoritySchema,
  signingKeys: z.array(z.object({ id: z.string(), signer: z.string(), privateKey: z.string(), publicKey: z.string() })),
  dataKeys: z.array(z.object({ id: z.string(), key: z.string() })),
  tokens: z.object({ agent: z.string(), approver: z.string(), operator: z.string() }),
});
export type RootSecrets = z.infer<typeof rootSecretsSchema>;

/** The share of the secrets that one service needs. */
export interface ServiceSecrets {
  natsCreds: string;
  keys: Keys;
  /** The gateway alone has this. */
  issuing?: { nats: NatsAuthority; localTokenHashes: Record<LocalIdentity, string> };
}

const keyId = (): string => randomBytes(6).toString("hex");

export async function createRootSecrets(): Promise<RootSecrets> {
  return {
    version: FORMAT_VERSION,
    nats: await createNatsAuthority(),
    signingKeys: SIGNERS.map((signer) => ({
      id: keyId(),
      signer,
      ...generateKeyPairSync("ed25519", {
        privateKeyEncoding: { type: "pkcs8", format: "pem" },
        publicKeyEncoding: { type: "spki", format: "pem" },
      }),
    })),
    dataKeys: [{ id: keyId(), key: randomBytes(32).toString("base64") }],
    tokens: {
      agent: newToken("agent", LOCAL_NAMES.agent),
      approver: newToken("person", LOCAL_NAMES.approver),
      operator: newToken("person", LOCAL_NAMES.operator),
    },
  };
}

export async function secretsFor(root: RootSecrets, service: ServiceName): Promise<ServiceSecrets> {
  const { creds } = await mintUser(root.nats.account, service, servicePermissions(service));
  const opensVault = [...vaultBucket.writers, ...vaultBucket.readers].includes(service);
  const keys = {
    signing: root.signingKeys.findLast(({ signer }) => signer === service),
    verifying: root.signingKeys.map(({ id, signer, publicKey }) => ({ id, signer, publicKey })),
    data: opensVault ? root.dataKeys : [],
  };
  if (service !== "gateway") return { natsCreds: creds, keys };
  const { agent, approver, operator } = root.tokens;
  const localTokenHashes = { agent: sha256(agent), approver: sha256(approver), operator: sha256(operator) };
  return { natsCreds: creds, keys, issuing: { nats: root.nats, localTokenHashes } };
}
