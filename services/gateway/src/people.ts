import { type Bus, newToken, peopleBucket } from "#bus";
import type { Person } from "#lifecycle";
import {
  CHAT_PLATFORMS,
  HoldpointError,
  type ListedPerson,
  newEvent,
  type PersonChange,
  type PersonProfile,
  sha256,
} from "#protocol";

function profileOf({ tokenHash: _hash, revoked: _revoked, builtIn: _builtIn, ...profile }: Person): PersonProfile {
  return profile;
}

async function everyone(bus: Bus): Promise<Person[]> {
  return (await bus.store(peopleBucket)).values();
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
  if (others.some(({ roles }) => roles.includes("operator"))) return;
  throw new HoldpointError("conflict", `${name} is the last operator. Add another first.`);
}

function unknownPerson(name: string): HoldpointError {
  return new HoldpointError("not_found", `There is no person ${name}. \`holdpoint people list\` shows who there is.`);
}

export async function listPeople(bus: Bus): Promise<ListedPerson[]> {
  const people = (await everyone(bus)).map((person) => ({ ...profileOf(person), revoked: person.revoked }));
  return people.sort((first, second) => first.name.localeCompare(second.name));
}

/** Returns their token. */
export async function addPerson(bus: Bus, profile: PersonProfile, by: string): Promise<string> {
  const { name } = profile;
  checkDistinct(profile, await othersThan(bus, name));
  const token = newToken("person", name);
  await (await bus.store(peopleBucket)).update(name, (known) => {
    if (!known || known.revoked) return { ...profile, tokenHash: sha256(token), revoked: false };
    throw new HoldpointError("conflict", `There is a person ${name} already. Use \`holdpoint people update\`.`);
  });
  await bus.record(newEvent({ type: "person_added", data: { ...profile, by } }));
  return token;
}

export async function changePerson(bus: Bus, name: string, change: PersonChange, by: string): Promise<PersonProfile> {
  const others = await othersThan(bus, name);
  const changed = await (await bus.store(peopleBucket)).update(name, (known) => {
    if (!known || known.revoked) throw unknownPerson(name);
    const person = { ...known, ...change, chat: { ...known.chat, ...change.chat } };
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
