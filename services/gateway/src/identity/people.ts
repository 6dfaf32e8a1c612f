import { type Bus, newToken, peopleBucket, revokeGrants } from "#bus";
import { asOf, hasExpired, isActive, type Person } from "#lifecycle";
import {
  type AddedPerson,
  CHAT_PLATFORMS,
  HoldpointError,
  isoTime,
  type ListedPerson,
  type NewPerson,
  newEvent,
  type PersonChange,
  type PersonProfile,
  type Rotated,
  type Rotation,
  sha256,
} from "#protocol";
import { FROM_PROVIDER } from "../sign-in/oidc-people.ts";
import { expiryAfter, renewedExpiry, rotated } from "./credentials.ts";

function profileOf({ name, roles, enrols, groups, oidcSubject, chat }: Person): PersonProfile {
  return { name, roles, enrols, groups, oidcSubject, chat };
}

async function everyone(bus: Bus): Promise<Person[]> {
  return asOf(await (await bus.store(peopleBucket)).values(), Date.now());
}

async function othersThan(bus: Bus, name: string): Promise<Person[]> {
  return (await everyone(bus)).filter((person) => person.name !== name && !person.revoked);
}

/** One human under two names could fill a quorum alone. */
function checkDistinct(person: PersonProfile, others: Person[]): void {
  for (const other of others) {
    const platform = CHAT_PLATFORMS.find((name) => person.chat?.[name] && person.chat[name] === other.chat?.[name]);
    const shared =
      (platform && `${platform} id`) ||
      (person.oidcSubject && person.oidcSubject === other.oidcSubject && "OIDC subject") ||
      (person.name.toLowerCase() === other.name.toLowerCase() && "name");
    if (shared) {
      throw new HoldpointError("conflict", `${other.name} has that ${shared} already. Update or revoke ${other.name}.`);
    }
  }
}

function checkOperatorRemains(name: string, others: Person[]): void {
  if (others.some(({ roles, expiresAt }) => roles.includes("operator") && !expiresAt)) return;
  throw new HoldpointError("conflict", `${name} is the last operator who does not expire. Add another first.`);
}

function checkEnrols({ name, roles, enrols = [] }: PersonProfile): void {
  if (roles.includes("enroller") === enrols.length > 0) return;
  const next = `Give ${name} both, as in --role enroller --enrols 'ci-*'.`;
  throw new HoldpointError("invalid_request", `The role enroller goes with the names that it may enrol. ${next}`);
}

function unknownPerson(name: string): HoldpointError {
  return new HoldpointError("not_found", `There is no person ${name}. \`holdpoint people list\` shows who there is.`);
}

function absentPerson(name: string, known: Person | undefined): HoldpointError {
  if (!known) return unknownPerson(name);
  const why = hasExpired(known, Date.now()) ? "has expired" : "has been revoked";
  return new HoldpointError("not_found", `${name} ${why}. Add them again with \`holdpoint people add ${name}\`.`);
}

export async function listPeople(bus: Bus): Promise<ListedPerson[]> {
  const people = (await everyone(bus)).map((person) => ({
    ...profileOf(person),
    revoked: person.revoked,
    expiresAt: person.expiresAt,
  }));
  return people.sort((first, second) => first.name.localeCompare(second.name));
}

export async function addPerson(bus: Bus, { ttlSeconds, ...profile }: NewPerson, by: string): Promise<AddedPerson> {
  const { name } = profile;
  checkEnrols(profile);
  checkDistinct(profile, await othersThan(bus, name));
  const [token, now] = [newToken("person", name), Date.now()];
  const expiresAt = expiryAfter(ttlSeconds, now);
  await (await bus.store(peopleBucket)).update(name, (known) => {
    if (!isActive(known, now))
      return { ...profile, tokenHash: sha256(token), issuedAt: isoTime(now), expiresAt, revoked: false };
    throw new HoldpointError("conflict", `There is a person ${name} already. Use \`holdpoint people update\`.`);
  });
  // Those of an expired namesake may not have been swept away yet.
  await revokeGrants(bus, by, (grant) => grant.by === name);
  await bus.record(newEvent({ type: "person_added", data: { ...profile, by, expiresAt } }));
  return { ...profile, token, expiresAt };
}

export async function rotatePerson(bus: Bus, name: string, rotation: Rotation, by: string): Promise<Rotated> {
  const [others, token, now] = [await othersThan(bus, name), newToken("person", name), Date.now()];
  const { expiresAt, previous } = (await (
    await bus.store(peopleBucket)
  ).update(name, (known) => {
    if (!known || !isActive(known, now)) throw absentPerson(name, known);
    if (known.tokenHash === FROM_PROVIDER) {
      throw new HoldpointError("conflict", `${name} signs in through your identity provider, and has no token.`);
    }
    const expiresAt = renewedExpiry(known, rotation, now);
    if (expiresAt) checkOperatorRemains(name, others);
    return rotated(known, { tokenHash: sha256(token), expiresAt }, rotation, now);
  })) as Required<Person>;
  const times = { expiresAt, previousExpiresAt: previous.until };
  await bus.record({ ...newEvent({ type: "person_rotated", data: { name, by, ...times } }), time: isoTime(now) });
  return { name, token, ...times };
}

export async function changePerson(bus: Bus, name: string, change: PersonChange, by: string): Promise<PersonProfile> {
  const others = await othersThan(bus, name);
  const changed = await (await bus.store(peopleBucket)).update(name, (known) => {
    if (!known || !isActive(known, Date.now())) throw absentPerson(name, known);
    const enrols = change.enrols ?? ((change.roles ?? known.roles).includes("enroller") ? known.enrols : undefined);
    const person = { ...known, ...change, enrols, chat: { ...known.chat, ...change.chat } };
    checkEnrols(person);
    checkDistinct(person, others);
    if (!person.roles.includes("operator")) checkOperatorRemains(name, others);
    return person;
  });
  if (!changed) throw unknownPerson(name);
  await bus.record(newEvent({ type: "person_changed", data: { ...profileOf(changed), by } }));
  return profileOf(changed);
}

export async function revokePerson(bus: Bus, name: string, by: string): Promise<void> {
  checkOperatorRemains(name, await othersThan(bus, name));
  await (await bus.store(peopleBucket)).update(name, (known) => {
    if (!known) throw unknownPerson(name);
    return { ...known, revoked: true };
  });
  await bus.record(newEvent({ type: "person_revoked", data: { name, by } }));
}
