import {
  createAccount,
  createOperator,
  createUser,
  encodeAccount,
  encodeOperator,
  encodeUser,
  fmtCreds,
  fromSeed,
  type KeyPair,
} from "@nats-io/jwt";
import { z } from "zod";
import type { Permissions } from "../permissions.ts";

const identitySchema = z.object({ seed: z.string(), jwt: z.string() });

/** The NATS operator, its system account, and the one account that agents and services share. */
export const natsAuthoritySchema = z.object({
  operator: identitySchema,
  system: identitySchema,
  account: identitySchema,
});
export type NatsAuthority = z.infer<typeof natsAuthoritySchema>;

export const CLAIMS_UPDATE = "$SYS.REQ.CLAIMS.UPDATE";

const NO_LIMITS = { subs: -1, conn: -1, leaf: -1, imports: -1, exports: -1, data: -1, payload: -1, wildcards: true };
const NO_STORAGE_LIMITS = { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };

const seedOf = (pair: KeyPair): string => Buffer.from(pair.getSeed()).toString();
const pairOf = ({ seed }: { seed: string }): KeyPair => fromSeed(Buffer.from(seed));

export async function createNatsAuthority(): Promise<NatsAuthority> {
  const [operator, system, account] = [createOperator(), createAccount(), createAccount()];
  const seeds = { operator: { seed: seedOf(operator) }, account: { seed: seedOf(account) } };
  return {
    operator: {
      ...seeds.operator,
      jwt: await encodeOperator("holdpoint", operator, { system_account: system.getPublicKey() }),
    },
    system: {
      seed: seedOf(system),
      jwt: await encodeAccount("system", system, { limits: NO_LIMITS }, { signer: operator }),
    },
    account: { ...seeds.account, jwt: await accountJwt(seeds, []) },
  };
}

/** The account's JWT, which tells the server to refuse the given users. */
export function accountJwt(
  { operator, account }: Record<"operator" | "account", { seed: string }>,
  revokedKeys: string[],
): Promise<string> {
  const now = Math.ceil(Date.now() / 1000);
  const claims = {
    limits: { ...NO_LIMITS, ...NO_STORAGE_LIMITS },
    revocations: Object.fromEntries(revokedKeys.map((key) => [key, now])),
  };
  return encodeAccount("holdpoint", pairOf(account), claims, { signer: pairOf(operator) });
}

export function newNatsUser(): { key: string; seed: string } {
  const user = createUser();
  return { key: user.getPublicKey(), seed: seedOf(user) };
}

/** Mints a user. Without `permissions` it may do anything in its account. NATS ends its connections at `expiresAt`, a whole second. */
export async function mintUser(
  account: { seed: string },
  name: string,
  permissions?: Permissions,
  identity: { seed: string } = newNatsUser(),
  expiresAt?: string,
): Promise<{ key: string; creds: string }> {
  const user = pairOf(identity);
  const claims = permissions && { pub: { allow: permissions.publish }, sub: { allow: permissions.subscribe } };
  const jwt = await encodeUser(
    name,
    user,
    pairOf(account),
    claims,
    expiresAt ? { exp: Date.parse(expiresAt) / 1000 } : {},
  );
  return { key: user.getPublicKey(), creds: Buffer.from(fmtCreds(jwt, user)).toString() };
}

/** The lines of a NATS server's configuration that make it trust this authority. They hold no secret. */
export function natsAuthConfig({ operator, system, account }: NatsAuthority, resolverFolder: string): string {
  const preload = [system, account].map((each) => `  ${pairOf(each).getPublicKey()}: "${each.jwt}"`);
  return [
    // A service's JWT lists its permissions, and is longer than the default allows.
    "max_control_line: 32768",
    `operator: "${operator.jwt}"`,
    `system_account: "${pairOf(system).getPublicKey()}"`,
    `resolver: { type: full, dir: ${JSON.stringify(resolverFolder)} }`,
    `resolver_preload: {\n${preload.join("\n")}\n}\n`,
  ].join("\n");
}
