import { isoTime } from "#protocol";
import type { Task } from "./record.ts";

/** One token, and for an agent the NATS credentials that were issued with it. */
export interface Credential {
  tokenHash: string;
  /** The public key in the NATS credentials. */
  natsKey?: string;
  expiresAt?: string;
}

/** An agent or a person, as far as credentials go. */
export interface Holder extends Credential {
  name: string;
  revoked: boolean;
  issuedAt?: string;
  /** When the name's last holder expired, if this one took it over before that was tidied away. */
  predecessorExpiredAt?: string;
  /** What a rotation replaced, and until when that still works. */
  previous?: Credential & { until: string };
  /** Registered by the gateway itself, with the token from the secrets. */
  builtIn?: boolean;
}

export function hasExpired({ expiresAt }: Pick<Credential, "expiresAt">, now: number): boolean {
  return expiresAt !== undefined && expiresAt <= isoTime(now);
}

export function isActive(holder: Holder | undefined, now: number): boolean {
  return holder !== undefined && !holder.revoked && !hasExpired(holder, now);
}

/** Whether the holder who made a request under this name, at `madeAt`, has expired since. */
export function isOrphaned(madeAt: string, holder: Partial<Holder>, now: number): boolean {
  return hasExpired(holder, now) || madeAt <= (holder.predecessorExpiredAt ?? "");
}

/** An agent that expires during a run still gets that run's changes applied. One that is revoked does not. */
export function mayBeServed(holder: Holder | undefined, task: Task, now: number): boolean {
  return task === "apply" ? holder?.revoked === false : isActive(holder, now);
}

/** Whoever has expired counts as revoked from that moment, whether or not a gateway is up to store it. */
export function asOf<One extends Holder>(holders: One[], now: number): One[] {
  return holders.map((holder) => (hasExpired(holder, now) ? { ...holder, revoked: true } : holder));
}

/** The hashes of the tokens that are theirs now. */
export function tokenHashesOf({ tokenHash, previous }: Holder, now: number): string[] {
  return previous && previous.until > isoTime(now) ? [tokenHash, previous.tokenHash] : [tokenHash];
}
