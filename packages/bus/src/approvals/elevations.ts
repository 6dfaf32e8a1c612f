import { describeElevation, type Elevation, type ElevationEnd, newEvent } from "#protocol";
import type { Bus } from "../bus.ts";
import { elevationsBucket } from "../channels/approvals.ts";

/** Ends an elevation, and tells people. Safe to repeat: the first ending stands, and is recorded once. */
export async function endElevation(bus: Bus, id: string, end: ElevationEnd): Promise<Elevation | undefined> {
  const store = await bus.store(elevationsBucket);
  const stored = await store.update(id, (known) =>
    known && !known.elevation.ended ? { ...known, elevation: { ...known.elevation, ended: end } } : undefined,
  );
  if (!stored?.elevation.ended || stored.isEndRecorded) return stored?.elevation;
  const { elevation } = stored;
  const { ended } = stored.elevation;
  const about = { agent: elevation.agent, proposalId: id };
  const message = `The elevation that lifted ${describeElevation(elevation)} is over. ${ended.why} \`holdpoint elevations show ${id}\` lists what was done under it.`;
  await bus.record(
    newEvent({ type: "elevation_ended", data: ended }, about, `${id}/ended`),
    newEvent({ type: "alert", data: { kind: "elevation_ended", message } }, about, `${id}/alert`),
  );
  await store.put(id, { ...stored, isEndRecorded: true });
  return elevation;
}
