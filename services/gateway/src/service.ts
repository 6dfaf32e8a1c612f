import { z } from "zod";
import { Proposals, readSettings, type ServiceContext } from "#bus";
import { HoldpointError, messageOf } from "#protocol";
import { createApp } from "./app.ts";
import { Agents } from "./identity/agents.ts";
import { sweepExpired } from "./identity/expiry.ts";
import { NatsRefusals } from "./identity/nats-refusals.ts";
import { serveRevocations } from "./identity/revocations.ts";
import { Refusals } from "./refusals.ts";
import { Registry } from "./registry.ts";
import { Sessions } from "./sign-in/sessions.ts";
import { Site } from "./sign-in/site.ts";

const settingsSchema = z.object({
  HOLDPOINT_HOST: z.string().default("127.0.0.1"),
  HOLDPOINT_PORT: z.coerce.number().int().min(1).max(65_535),
});

/** Serves the HTTP API to agents and people, and the console. */
export async function start(context: ServiceContext): Promise<void> {
  const { bus, keyring, env } = context;
  const { HOLDPOINT_HOST: host, HOLDPOINT_PORT: port } = readSettings(settingsSchema, env);
  const registry = await Registry.open(context);
  const nats = new NatsRefusals(context);
  await nats.tell();
  const agents = await Agents.open(context, nats);
  await serveRevocations(bus, agents);
  await sweepExpired(bus, nats);
  const app = await createApp({
    ...context,
    registry,
    agents,
    proposals: await Proposals.open(bus, keyring),
    sessions: new Sessions(bus),
    site: new Site(env),
    refusals: new Refusals(bus),
  });
  await app.listen({ host, port }).catch((error: unknown) => {
    throw new HoldpointError(
      "unavailable",
      `Cannot serve on ${host}:${port}: ${messageOf(error)}. Choose another port.`,
    );
  });
  bus.lifetime.onClose(() => app.close());
}
