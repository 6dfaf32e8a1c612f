import { type Agent, type Keyring, workloadTokenStatement } from "#bus";

export function workloadToken(keyring: Keyring, { name, tokenHash }: Agent, expiresAt: string): string {
  const signed = keyring.sign(workloadTokenStatement, { enrolment: tokenHash, expiresAt });
  return `hp_agent.${name}.${Buffer.from(JSON.stringify(signed)).toString("base64url")}`;
}

/** When the token expires, if it was issued for this enrolment of the agent. */
export function workloadTokenExpiry(keyring: Keyring, { tokenHash }: Agent, token: string): string | undefined {
  try {
    const signed: unknown = JSON.parse(Buffer.from(token.split(".")[2] ?? "", "base64url").toString());
    const statement = keyring.verify(workloadTokenStatement, signed);
    return statement?.enrolment === tokenHash ? statement.expiresAt : undefined;
  } catch {
    return undefined;
  }
}
