import { randomBytes } from "node:crypto";
import {
  type Bus,
  type Principal,
  peopleBucket,
  SESSION_SECONDS,
  sessionsBucket,
  TICKET_SECONDS,
  type Ticket,
  ticketsBucket,
  tokenMatches,
} from "#bus";
import { hasExpired, isActive, type Person, tokenHashesOf } from "#lifecycle";
import { isoTime, sha256 } from "#protocol";

const newSecret = (): string => randomBytes(32).toString("base64url");
const inSeconds = (seconds: number): string => isoTime(Date.now() + seconds * 1000);

export interface OpenedSession {
  cookie: string;
  key: string;
  people: Person[];
  through: Ticket["through"];
}

/** Sign-in codes and console sessions, in NATS KV so that every replica knows them. Only hashes are stored. */
export class Sessions {
  readonly #bus: Bus;

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  async issueCode(people: Person[], through: Ticket["through"]): Promise<{ code: string; expiresAt: string }> {
    const [code, expiresAt] = [newSecret(), inSeconds(TICKET_SECONDS)];
    const principals = people.map(({ name, tokenHash }) => ({ name, tokenHash }));
    await (await this.#bus.store(ticketsBucket)).put(sha256(code), { principals, through, expiresAt });
    return { code, expiresAt };
  }

  /** Uses a code up. Of several who try at once, one gets a session. */
  async redeem(code: string): Promise<OpenedSession | undefined> {
    const tickets = await this.#bus.store(ticketsBucket);
    const { key: ticketKey, value: ticket, revision } = await tickets.entry(sha256(code));
    if (!ticket || ticket.used || hasExpired(ticket, Date.now())) return undefined;
    if (!(await tickets.swap(ticketKey, { ...ticket, used: true }, revision))) return undefined;
    const people = await this.#standing(ticket.principals);
    if (people.length === 0) return undefined;
    const [cookie, key] = [newSecret(), newSecret()];
    const session = { principals: ticket.principals, keyHash: sha256(key), expiresAt: inSeconds(SESSION_SECONDS) };
    await (await this.#bus.store(sessionsBucket)).put(sha256(cookie), session);
    return { cookie, key, people, through: ticket.through };
  }

  /** Whom a session stands for, with the roles that they have now. Nobody, without both of its secrets. */
  async peopleOf(cookie: string, key: string): Promise<Person[]> {
    const session = await (await this.#bus.store(sessionsBucket)).get(sha256(cookie));
    if (!session || hasExpired(session, Date.now()) || !tokenMatches(key, session.keyHash)) return [];
    return this.#standing(session.principals);
  }

  async end(cookie: string): Promise<void> {
    await (await this.#bus.store(sessionsBucket)).delete(sha256(cookie));
  }

  async #standing(principals: Principal[]): Promise<Person[]> {
    const store = await this.#bus.store(peopleBucket);
    const people = principals.map(async ({ name, tokenHash }) => {
      const [person, now] = [await store.get(name), Date.now()];
      return person && isActive(person, now) && tokenHashesOf(person, now).includes(tokenHash) ? [person] : [];
    });
    return (await Promise.all(people)).flat();
  }
}
