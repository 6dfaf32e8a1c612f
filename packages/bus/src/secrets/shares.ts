import { z } from "zod";
import { sha256 } from "#protocol";
import { vaultBucket } from "../channels/line.ts";
import { type Permissions, servicePermissions } from "../permissions.ts";
import { PROVISIONING } from "../topology.ts";
import { mintUser, natsAuthoritySchema } from "./nats-authority.ts";
import { HOLDERS, type Holder, type RootSecrets } from "./root.ts";

const SHARE_VERSION = 1;

/** The share of the secrets that one service needs. In a deployment it is a file, and all that the service has. */
export const serviceSecretsSchema = z.object({
  version: z.literal(SHARE_VERSION),
  holder: z.enum(HOLDERS),
  natsCreds: z.string(),
  /** What `natsCreds` permit. */
  permissions: z.object({ publish: z.array(z.string()), subscribe: z.array(z.string()) }),
  keys: z.object({
    signing: z.object({ id: z.string(), privateKey: z.string() }).optional(),
    verifying: z.array(z.object({ id: z.string(), signer: z.string(), publicKey: z.string() })),
    data: z.array(z.object({ id: z.string(), key: z.string() })),
  }),
  /** The gateway alone has this. */
  issuing: z
    .object({
      nats: natsAuthoritySchema,
      retiredNatsKeys: z.array(z.string()),
      localTokenHashes: z.object({ agent: z.string(), approver: z.string(), operator: z.string() }),
    })
    .optional(),
});
export type ServiceSecrets = z.infer<typeof serviceSecretsSchema>;

const permissionsOf = (holder: Holder): Permissions => (holder === "setup" ? PROVISIONING : servicePermissions(holder));

export async function secretsFor(root: RootSecrets, holder: Holder): Promise<ServiceSecrets> {
  const permissions = permissionsOf(holder);
  const user = root.natsUsers.findLast((each) => each.holder === holder && !each.staged);
  const { creds } = await mintUser(root.nats.account, holder, permissions, user);
  const share = {
    version: SHARE_VERSION,
    holder,
    natsCreds: creds,
    permissions,
    keys: keysFor(root, holder),
  } as const;
  if (holder !== "gateway") return share;
  const { agent, approver, operator } = root.tokens;
  const localTokenHashes = { agent: sha256(agent), approver: sha256(approver), operator: sha256(operator) };
  return { ...share, issuing: { nats: root.nats, retiredNatsKeys: root.retiredNatsKeys, localTokenHashes } };
}

function keysFor({ signingKeys, dataKeys }: RootSecrets, holder: Holder): ServiceSecrets["keys"] {
  const opensVault = [...vaultBucket.writers, ...vaultBucket.readers].some((service) => service === holder);
  return {
    signing: signingKeys.findLast(({ signer, staged }) => signer === holder && !staged),
    verifying: signingKeys.map(({ id, signer, publicKey }) => ({ id, signer, publicKey })),
    // The last one encrypts, so a staged one goes first.
    data: opensVault ? [...dataKeys.filter(({ staged }) => staged), ...dataKeys.filter(({ staged }) => !staged)] : [],
  };
}

/** The subjects that this version needs and the share lacks, because another version wrote it. */
export function missingPermissions({ holder, permissions }: ServiceSecrets): string[] {
  const needed = permissionsOf(holder);
  return (["publish", "subscribe"] as const).flatMap((verb) =>
    needed[verb].filter((subject) => !permissions[verb].includes(subject)),
  );
}
