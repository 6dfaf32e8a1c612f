import { type ChatMessage, chatInboxQueue, consume, messageTo, type Post } from "#bus";
import { sha256 } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { claim, mail, unlessDone } from "../mail.ts";
import type { Accept } from "../platform.ts";
import { errorPost } from "../post.ts";
import { perMinute } from "../quota.ts";
import { rightsOf } from "../users.ts";
import { answer, utteranceOf } from "./answers.ts";
import { propose } from "./proposing.ts";

const mayAnswerStranger = perMinute(10);
const nameOf = ({ id, replyTo }: ChatMessage): string => `message ${replyTo.platform} ${id}`;

async function converse(dependencies: Dependencies, message: ChatMessage): Promise<Post | undefined> {
  const { platform } = message.replyTo;
  const utterance = utteranceOf(dependencies, message);
  const reply = await answer(dependencies, message, utterance);
  if (!reply && utterance.verb === "propose") return propose(dependencies, message, utterance.wish);
  if (rightsOf(dependencies, platform, message.user).read) return reply;
  // Anyone can write to a bot, and replies to them must not crowd out the notices.
  const hour = Math.floor(Date.now() / 3_600_000);
  const isFirst = await claim(dependencies, `stranger ${platform} ${message.user} ${hour}`);
  return isFirst && mayAnswerStranger() ? reply : undefined;
}

/** Answers people's messages. Returns the function that takes them in. */
export async function serveConversation(dependencies: Dependencies): Promise<Accept> {
  const { bus, proposals } = dependencies;
  await consume(bus, chatInboxQueue, async (sealed) => {
    const message = await proposals.vault.open(sealed);
    await unlessDone(dependencies, nameOf(message), async () => {
      const post = await converse(dependencies, message).catch(errorPost);
      if (post) await mail(dependencies, nameOf(message), { to: message.replyTo, post });
    });
  });
  return async (message) => {
    await bus.send(messageTo(chatInboxQueue, await proposals.vault.seal(message), { id: sha256(nameOf(message)) }));
  };
}
