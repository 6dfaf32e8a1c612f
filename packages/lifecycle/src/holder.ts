import { isoTime } from "#protocol";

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

/** Whoever has expired counts as revoked from that moment, whether or not a gateway is up to store it. */
export function asOf<One extends Holder>(holders: One[], now: number): One[] {
  return holders.map((holder) => (hasExpired(holder, now) ? { ...holder, revoked: true } : holder));
}

/** The hashes of the tokens that are theirs now. */
export function tokenHashesOf({ tokenHash, previous }: Holder, now: number): string[] {
  return previous && previous.until > isoTime(now) ? [tokenHash, previous.tokenHash] : [tokenHash];
}
