import type { Halt, Lift } from "#rules";
import type { Draft } from "../draft.ts";
import { need, type World } from "../world.ts";

export const ELEVATION_ENDED: Halt = {
  rule: "elevation",
  message: "The elevation under which it was decided has ended.",
  next: "It did not go ahead. Propose it again with a new id, and it is decided without that elevation.",
};

/** Each is read again before it counts, so that one which a person has just ended lets nothing through on any replica. */
export function elevationsOf(world: World): Lift[] {
  return world.elevations.filter(({ id }) => need(world, "elevation", { id }));
}

export function hasLostElevation({ world, record }: Draft): boolean {
  return record.ruling.elevations?.some((id) => !need(world, "elevation", { id })) ?? false;
}
