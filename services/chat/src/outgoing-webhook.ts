import { Webhook } from "standardwebhooks";
import { type Bus, consume, outgoingWebhookQueue } from "#bus";
import { deliver, rateLimited, SEND_TIMEOUT_MS, Undeliverable } from "./platform.ts";
import type { WebhookSettings } from "./settings.ts";

/** The receiver objects to this one message, so sending it again cannot help. */
const REFUSALS = [400, 410, 413, 422];

/** Posts each stored notice, signed as the Standard Webhooks specification says. */
export function serveOutgoingWebhook(bus: Bus, { url, secret }: WebhookSettings): Promise<void> {
  const signer = new Webhook(secret);
  const post = async (body: string, id: string): Promise<void> => {
    const now = new Date();
    const response = await fetch(url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        "webhook-signature": signer.sign(id, now, body),
      },
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (response.ok) return;
    if (response.status === 429) throw rateLimited(response.headers.get("retry-after"));
    const why = `The outgoing webhook answered ${response.status}.`;
    throw REFUSALS.includes(response.status) ? new Undeliverable(why) : new Error(why);
  };
  return consume(bus, outgoingWebhookQueue, (body, { id }) =>
    deliver(bus, "the outgoing webhook", () => post(body, id)),
  );
}
