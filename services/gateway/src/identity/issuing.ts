import { agentPermissions, mintUser, type ServiceContext, type ServiceSecrets, usesForeignCredentials } from "#bus";

export function issuingOf({ secrets }: ServiceContext): NonNullable<ServiceSecrets["issuing"]> {
  if (!secrets.issuing) throw new Error("The gateway was started with another service's secrets.");
  return secrets.issuing;
}

/** Nothing, where NATS has users of its own. */
export async function mintAgent(
  context: ServiceContext,
  name: string,
  expiresAt?: string,
  seed?: string,
): Promise<{ key: string; creds: string } | undefined> {
  if (usesForeignCredentials(context.env)) return undefined;
  const { account } = issuingOf(context).nats;
  return mintUser(account, name, agentPermissions(name), seed ? { seed } : undefined, expiresAt);
}
