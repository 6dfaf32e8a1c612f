// How credentials begin, are replaced and end. Nothing here reads a clock or a store.
import type { Agent } from "#bus";
import { type Credential, type Holder, hasExpired } from "#lifecycle";
import { isoTime, LOCAL_AGENT, type Rotation } from "#protocol";

const LONGEST_KEPT_MS = 3_600_000;

/** NATS counts in whole seconds, and a token ends at the same moment. */
export function expiryAfter(seconds: number | undefined, now: number): string | undefined {
  return seconds === undefined ? undefined : isoTime(Math.ceil(now / 1000 + seconds) * 1000);
}

function lifetimeMs({ issuedAt, expiresAt }: Holder): number | undefined {
  return issuedAt && expiresAt ? Date.parse(expiresAt) - Date.parse(issuedAt) : undefined;
}

/** When the credentials that replace the holder's expire. */
export function renewedExpiry(holder: Holder, { ttlSeconds }: Rotation, now: number): string | undefined {
  const lifetime = lifetimeMs(holder);
  return expiryAfter(ttlSeconds ?? (lifetime && Math.floor(lifetime / 1000)), now);
}

/** An overlap outlasts neither the old credentials nor the new ones. One that was still under way ends. */
export function rotated<One extends Holder>(
  holder: One,
  fresh: Credential,
  { overlapSeconds }: Rotation,
  now: number,
): One & Required<Pick<Holder, "previous">> {
  const { tokenHash, natsKey, expiresAt } = holder;
  const ends = [expiresAt, fresh.expiresAt].flatMap((time) => (time ? Date.parse(time) : []));
  const until = isoTime(Math.min(now + overlapSeconds * 1000, ...ends));
  const previous = { tokenHash, natsKey, expiresAt, until };
  return { ...holder, ...fresh, issuedAt: isoTime(now), previous, builtIn: undefined };
}

/** What a name's next holder must know of its last, so as not to inherit its waiting requests. */
export function succeeding(known: Holder | undefined, now: number): Pick<Holder, "predecessorExpiredAt"> {
  return { predecessorExpiredAt: known && hasExpired(known, now) ? known.expiresAt : known?.predecessorExpiredAt };
}

type Refused = Pick<Agent, "revokedNatsKeys" | "revokedUntil">;

/** The keys that NATS must refuse once these credentials are withdrawn too. An expired key refuses itself. */
export function refusing(agent: Refused | undefined, withdrawn: (Credential | undefined)[], now: number): Refused {
  const keyed = withdrawn.flatMap((each) => (each?.natsKey ? [[each.natsKey, each.expiresAt] as const] : []));
  const all = [...Object.entries(agent?.revokedUntil ?? {}), ...keyed];
  return {
    revokedNatsKeys: [...(agent?.revokedNatsKeys ?? []), ...keyed.flatMap(([key, until]) => (until ? [] : [key]))],
    revokedUntil: Object.fromEntries(
      all.flatMap(([key, until]) => (until && until > isoTime(now) ? [[key, until]] : [])),
    ),
  };
}

export function revoked(agent: Agent, now: number): Agent {
  return {
    ...agent,
    ...refusing(agent, [agent, agent.previous], now),
    natsKey: undefined,
    previous: undefined,
    revoked: true,
  };
}

/** Every key of the agent's that NATS must refuse now. */
export function refusedKeys(agent: Agent, now: number): string[] {
  const { previous } = agent;
  const isOver = previous && (previous.until <= isoTime(now) || hasExpired(agent, now));
  const { revokedNatsKeys, revokedUntil = {} } = refusing(agent, isOver ? [previous] : [], now);
  return [...revokedNatsKeys, ...Object.keys(revokedUntil)];
}

/**
 * An expired agent stays listed for as long again as its credentials lasted, and an hour at most. It stays for good
 * where its record keeps something out: NATS credentials that never expire, whoever would enrol a revoked name anew,
 * or the local agent's first token, which the gateway would register again.
 */
export function isRemovable(agent: Agent, now: number): boolean {
  if (!hasExpired(agent, now - Math.min(lifetimeMs(agent) ?? 0, LONGEST_KEPT_MS))) return false;
  return !agent.revoked && agent.name !== LOCAL_AGENT && refusedKeys(agent, now).length === 0;
}
