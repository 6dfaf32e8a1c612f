import { type Bus, consume, revocationsQueue } from "#bus";
import { BY_COMPARISON } from "#lifecycle";
import { HoldpointError, newEvent } from "#protocol";
import type { Agents } from "./agents.ts";
import { revokePerson } from "./people.ts";

/** Revokes again those whom lost data has let back in. */
export function serveRevocations(bus: Bus, agents: Agents): Promise<void> {
  return consume(bus, revocationsQueue, async ({ kind, name }, { id }) => {
    try {
      await (kind === "agent" ? agents.revoke(name, BY_COMPARISON, true) : revokePerson(bus, name, BY_COMPARISON));
    } catch (error) {
      if (!(error instanceof HoldpointError)) throw error;
      if (error.code === "not_found") return;
      if (error.code !== "conflict") throw error;
      const message = `${name} has back a token or rights that were taken away, and could not be revoked again: ${error.message}`;
      await bus.record(newEvent({ type: "alert", data: { kind: "state_lost", message } }, {}, id));
    }
  });
}
