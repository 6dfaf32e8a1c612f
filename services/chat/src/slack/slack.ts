import type { ChatWebhookReply } from "#bus";
import { HoldpointError } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import type { Accept, Platform } from "../platform.ts";
import type { SlackSettings } from "../settings.ts";
import { NO_PREVIEWS, slackCaller } from "./api.ts";
import { contentOf } from "./blocks.ts";
import { Cards } from "./cards.ts";
import { handlePayload, type Slack } from "./interactions.ts";
import { payloadOfBody } from "./payloads.ts";
import { verifiedBody } from "./signature.ts";
import { serveVotes } from "./votes.ts";

export async function openSlack(
  dependencies: Dependencies,
  settings: SlackSettings,
  accept: Accept,
): Promise<Platform> {
  const { bus } = dependencies;
  const { appToken, signingSecret } = settings;
  const call = slackCaller(settings);
  const slack: Slack = { ...dependencies, call, accept };
  await serveVotes(dependencies, await Cards.serve(dependencies, call));
  if (appToken) {
    const { keepSocketOpen } = await import("./socket.ts");
    bus.lifetime.track(keepSocketOpen(bus, settings, appToken, (payload) => handlePayload(slack, payload)));
  }
  return {
    async receive(webhook): Promise<ChatWebhookReply> {
      if (!signingSecret) {
        throw new HoldpointError("not_found", "Slack is in Socket Mode. For HTTP, set HOLDPOINT_SLACK_SIGNING_SECRET.");
      }
      return { body: await handlePayload(slack, payloadOfBody(verifiedBody(webhook, signingSecret, Date.now()))) };
    },
    async send({ to: { chat: channel, thread, onlyFor }, post }): Promise<void> {
      const message = { channel, thread_ts: thread, ...contentOf(post) };
      if (onlyFor) await call(({ chat }) => chat.postEphemeral({ ...message, user: onlyFor }));
      else await call(({ chat }) => chat.postMessage({ ...message, ...NO_PREVIEWS }));
    },
  };
}
