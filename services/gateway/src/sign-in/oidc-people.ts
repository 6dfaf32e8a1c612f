import { type Bus, peopleBucket } from "#bus";
import type { Person } from "#lifecycle";
import { HoldpointError, nameSchema, sha256 } from "#protocol";
import type { Vouched } from "./oidc.ts";

/** No token has this hash. It marks a person whose roles and groups come from the provider. */
export const FROM_PROVIDER = "";

/**
 * The person behind a sign-in. One whom an operator added keeps what the operator gave them. Anyone else is entered
 * with the roles of their groups, and brought up to date at each sign-in.
 */
export async function personFor(bus: Bus, vouched: Vouched): Promise<Person | undefined> {
  const store = await bus.store(peopleBucket);
  const holders = (await store.values()).filter(({ oidcSubject }) => oidcSubject === vouched.subject);
  const known = holders.find(({ revoked }) => !revoked) ?? holders[0];
  if (known && known.tokenHash !== FROM_PROVIDER) return known;
  if (!known && vouched.roles.length === 0) return undefined;
  const name = known?.name ?? nameFor(vouched);
  return store.update(name, (current = { name, roles: [], tokenHash: FROM_PROVIDER, revoked: false }) => {
    if ((current.oidcSubject ?? vouched.subject) !== vouched.subject || current.tokenHash !== FROM_PROVIDER) {
      throw new HoldpointError("conflict", `The name ${name} is taken. Add this person with \`holdpoint people add\`.`);
    }
    const groups = vouched.groups.filter((group) => nameSchema.safeParse(group).success);
    return { ...current, oidcSubject: vouched.subject, roles: vouched.roles, groups };
  });
}

/** People often choose their own username, so the suffix keeps anyone from taking a name that a route lists. */
function nameFor({ username, subject }: Vouched): string {
  const stem = username
    .replace(/@.*/, "")
    .replace(/[^A-Za-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  return `${stem.slice(0, 40) || "person"}-${sha256(subject).slice(0, 10)}`;
}
