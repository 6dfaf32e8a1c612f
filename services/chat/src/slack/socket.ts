import { setTimeout as sleep } from "node:timers/promises";
import { SocketModeClient } from "@slack/socket-mode";
import type { Bus } from "#bus";
import type { SlackSettings } from "../settings.ts";
import { clientOptions, silentLogger } from "./api.ts";

const HELLO_TIMEOUT_MS = 30_000;
const LONGEST_PAUSE_MS = 30_000;

interface Envelope {
  body: unknown;
  ack: (response?: unknown) => Promise<void>;
}

type Handler = (payload: unknown) => Promise<unknown>;

/** Resolves when the connection ends, with whether Slack had greeted it. */
async function holdConnection(bus: Bus, settings: SlackSettings, appToken: string, handle: Handler): Promise<boolean> {
  // The SDK's own reconnection ends the process with an unhandled rejection when Slack cannot be reached.
  const options = { appToken, autoReconnectEnabled: false, clientOptions: clientOptions(settings) };
  const client = new SocketModeClient({ ...options, logger: silentLogger });
  // An envelope that is not acknowledged comes again.
  client.on("slack_event", ({ body, ack }: Envelope) => bus.lifetime.track(handle(body).then(ack)));
  let end = (): void => {};
  const ended = new Promise<false>((resolve) => {
    end = () => resolve(false);
  });
  client.once("disconnected", end);
  const forget = bus.lifetime.whenStopping(end);
  const impatience = setTimeout(end, HELLO_TIMEOUT_MS);
  try {
    const greeted = await Promise.race([client.start().then(() => true), ended]);
    clearTimeout(impatience);
    if (greeted) bus.log.info("Connected to Slack in Socket Mode.");
    await ended;
    return greeted;
  } finally {
    clearTimeout(impatience);
    forget();
    void client.disconnect();
  }
}

/** Keeps a Socket Mode connection open until the service stops. */
export async function keepSocketOpen(
  bus: Bus,
  settings: SlackSettings,
  appToken: string,
  handle: Handler,
): Promise<void> {
  const { stopping } = bus.lifetime;
  for (let failures = 0; !stopping.aborted; ) {
    const greeted = await holdConnection(bus, settings, appToken, handle).catch((err: unknown) => {
      bus.log.warn({ err }, "Cannot connect to Slack in Socket Mode; trying again.");
      return false;
    });
    failures = greeted ? 0 : failures + 1;
    await sleep(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS), undefined, { signal: stopping }).catch(() => {});
  }
}
