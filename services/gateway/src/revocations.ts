import { type Bus, consume, revocationsQueue } from "#bus";
import { BY_COMPARISON } from "#lifecycle";
import { HoldpointError, newEvent } from "#protocol";
import { revokePerson } from "./people.ts";
import type { Registry } from "./registry.ts";

/** Revokes again those whom lost data has let back in. */
export function serveRevocations(bus: Bus, registry: Registry): Promise<void> {
  return consume(bus, revocationsQueue, async ({ kind, name }, { id }) => {
    try {
      await (kind === "agent" ? registry.revokeAgent(name, BY_COMPARISON) : revokePerson(bus, name, BY_COMPARISON));
    } catch (error) {
      if (!(error instanceof HoldpointError)) throw error;
      if (error.code === "not_found") return;
      if (error.code !== "conflict") throw error;
      const message = `${name} has back a token or rights that were taken away, and could not be revoked again: ${error.message}`;
      await bus.record(newEvent({ type: "alert", data: { kind: "state_lost", message } }, {}, id));
    }
  });
}
