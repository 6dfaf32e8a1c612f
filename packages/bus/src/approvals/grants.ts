import type { StoredGrant } from "#lifecycle";
import { newEvent } from "#protocol";
import type { Bus } from "../bus.ts";
import { standingGrantsBucket } from "../channels/approvals.ts";

/** Returns how many it revoked. */
export async function revokeGrants(
  bus: Bus,
  by: string,
  which: (grant: StoredGrant["grant"]) => boolean,
): Promise<number> {
  const store = await bus.store(standingGrantsBucket);
  const doomed = (await store.values()).map(({ grant }) => grant).filter(which);
  for (const { id, agent, request } of doomed) {
    await store.delete(id);
    await bus.record(newEvent({ type: "grant_revoked", data: { grant: id, by } }, { agent, proposalId: request }));
  }
  return doomed.length;
}
