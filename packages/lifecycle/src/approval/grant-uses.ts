import type { StandingGrant } from "#protocol";
import type { Origin } from "../requests/vote.ts";

const RECENT_USES = 100;

export interface StoredGrant {
  grant: Omit<StandingGrant, "used">;
  origin: Origin;
  /** The tickets of its latest uses, so that a proposal which is handled twice uses it once. */
  usedBy: string[];
  used: number;
}

export function isLive({ grant: { expiresAt, uses = Infinity }, used }: StoredGrant, now: number): boolean {
  return used < uses && (expiresAt === undefined || Date.parse(expiresAt) > now);
}

/** Gives nothing where the grant stays as it is. */
export function useGrant(stored: StoredGrant | undefined, ticket: string, now: number): StoredGrant | undefined {
  if (!stored || !isLive(stored, now) || stored.usedBy.includes(ticket)) return undefined;
  return { ...stored, used: stored.used + 1, usedBy: [...stored.usedBy.slice(1 - RECENT_USES), ticket] };
}

export function returnUses(
  stored: StoredGrant | undefined,
  isUnkept: (ticket: string) => boolean,
): StoredGrant | undefined {
  const returned = stored?.usedBy.filter(isUnkept).length;
  if (!returned) return undefined;
  return { ...stored, used: stored.used - returned, usedBy: stored.usedBy.filter((ticket) => !isUnkept(ticket)) };
}
