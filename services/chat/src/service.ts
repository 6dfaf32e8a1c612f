import {
  agentsBucket,
  type Bus,
  type ChatWebhook,
  type ChatWebhookReply,
  chatDoneBucket,
  chatWebhookCall,
  LivePolicy,
  Mirror,
  Proposals,
  peopleBucket,
  type ServiceContext,
  Stops,
} from "#bus";
import { type ChatPlatform, HoldpointError } from "#protocol";
import { serveConversation } from "./conversation/conversation.ts";
import { serveFollowing } from "./conversation/follow.ts";
import type { Dependencies } from "./dependencies.ts";
import { serveOutbox } from "./mail.ts";
import { serveNotices } from "./notices.ts";
import { type Platform, recordUndelivered } from "./platform.ts";
import { type ChatSettings, readChatSettings } from "./settings.ts";
import { recordChatRefusal, rightsOf } from "./users.ts";

type Platforms = Map<ChatPlatform, Platform>;

/** A platform's library is loaded only where it is set up. */
async function openPlatforms(
  dependencies: Dependencies,
  { slack, telegram, whatsapp }: ChatSettings,
): Promise<Platforms> {
  const platforms: Platforms = new Map();
  if (!slack && !telegram && !whatsapp) return platforms;
  const accept = await serveConversation(dependencies);
  await serveFollowing(dependencies);
  if (slack) platforms.set("slack", await (await import("./slack/slack.ts")).openSlack(dependencies, slack, accept));
  if (telegram) platforms.set("telegram", (await import("./telegram.ts")).openTelegram(telegram, accept));
  if (whatsapp) {
    const platform = (await import("./whatsapp.ts")).openWhatsApp(whatsapp, {
      accept,
      isListed: (user) => rightsOf(dependencies, "whatsapp", user).read,
      undelivered: (chat, why) => recordUndelivered(dependencies.bus, `whatsapp ${chat}`, why),
    });
    platforms.set("whatsapp", platform);
  }
  for (const [name, platform] of platforms) await serveOutbox(dependencies, name, platform);
  return platforms;
}

async function receive(bus: Bus, platforms: Platforms, webhook: ChatWebhook): Promise<ChatWebhookReply> {
  const { platform: name, address } = webhook;
  const platform = platforms.get(name);
  if (!platform) {
    throw new HoldpointError("not_found", `${name} is not set up. Set the HOLDPOINT_${name.toUpperCase()}_ variables.`);
  }
  try {
    return await platform.receive(webhook);
  } catch (error) {
    if (error instanceof HoldpointError && error.code === "unauthenticated") {
      await recordChatRefusal(bus, { platform: name, address, why: error.message });
    }
    throw error;
  }
}

/** Tells people what needs their attention, and takes their votes and requests from chat. */
export async function start(context: ServiceContext): Promise<void> {
  const { bus, keyring, env } = context;
  const settings = readChatSettings(env);
  const dependencies: Dependencies = {
    ...context,
    proposals: await Proposals.open(bus, keyring),
    policy: await bus.once(LivePolicy, () => LivePolicy.open(bus)),
    agents: await Mirror.shared(bus, agentsBucket),
    people: await Mirror.shared(bus, peopleBucket),
    stops: await Stops.open(bus),
    done: await bus.store(chatDoneBucket),
  };
  const platforms = await openPlatforms(dependencies, settings);
  if (settings.webhook) await (await import("./outgoing-webhook.ts")).serveOutgoingWebhook(bus, settings.webhook);
  await serveNotices(dependencies, { platforms: [...platforms.keys()], webhook: Boolean(settings.webhook) });
  bus.answer(chatWebhookCall, (webhook) => receive(bus, platforms, webhook));
}
