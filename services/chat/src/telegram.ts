import { Api, GrammyError } from "grammy";
import type { MessageEntity } from "grammy/types";
import { z } from "zod";
import type { ChatMessage, ChatWebhookReply, Post } from "#bus";
import { HoldpointError, parseMessage } from "#protocol";
import {
  type Accept,
  bodyOf,
  type Platform,
  rateLimited,
  requireMatch,
  SEND_TIMEOUT_MS,
  Undeliverable,
} from "./platform.ts";
import { piecesOf } from "./post.ts";
import type { TelegramSettings } from "./settings.ts";

/** Telegram takes 4,096 characters. */
const TEXT_LENGTH = 4000;
const ENTITY_TYPES = { strong: "bold", quoted: "code", code: "pre" } as const;

const updateSchema = z.object({
  update_id: z.number(),
  message: z
    .object({
      message_id: z.number(),
      date: z.number(),
      text: z.string().optional(),
      from: z.object({ id: z.number(), is_bot: z.boolean().optional() }).optional(),
      chat: z.object({ id: z.number(), type: z.string() }),
      forward_origin: z.unknown().optional(),
    })
    .optional(),
});

/** Only what a person wrote to this bot counts: no edit, no forward, and in a group only a slash command. */
export async function telegramMessage(body: Buffer, ownName: () => Promise<string>): Promise<ChatMessage | undefined> {
  const { message } = parseMessage(updateSchema, body, "Telegram update");
  if (!message?.text || !message.from || message.from.is_bot || message.forward_origin) return undefined;
  if (message.chat.type !== "private" && !message.text.startsWith("/")) return undefined;
  const addressee = /^\/\w+@(\w+)/.exec(message.text)?.[1];
  if (addressee && addressee.toLowerCase() !== (await ownName()).toLowerCase()) return undefined;
  return {
    id: `${message.chat.id}:${message.message_id}:${message.date}`,
    user: String(message.from.id),
    text: message.text.replace(/^(\/\w+)@\w+/, "$1"),
    sentAt: message.date * 1000,
    replyTo: { platform: "telegram", chat: String(message.chat.id), thread: String(message.message_id) },
  };
}

/** Styles are given by position, so nothing in the text is markup. Telegram finds no link or mention inside code. */
export function telegramText(post: Post): { text: string; entities: MessageEntity[] } {
  let text = "";
  const entities: MessageEntity[] = [];
  for (const piece of piecesOf(post, TEXT_LENGTH)) {
    if (piece.style !== "plain") {
      entities.push({ type: ENTITY_TYPES[piece.style], offset: text.length, length: piece.text.length });
    }
    text += piece.text;
  }
  return { text, entities };
}

function deliveryError(error: unknown): unknown {
  if (!(error instanceof GrammyError)) return error;
  if (error.error_code === 429) return rateLimited(error.parameters.retry_after);
  return error.error_code === 400 || error.error_code === 403 ? new Undeliverable(error.description) : error;
}

export function openTelegram(settings: TelegramSettings, accept: Accept): Platform {
  const api = new Api(settings.botToken, { apiRoot: settings.apiUrl, timeoutSeconds: SEND_TIMEOUT_MS / 1000 });
  let username: string | undefined;
  /** Asked when it is first needed, so that the service starts while Telegram is down. An update that fails comes again. */
  async function ownName(): Promise<string> {
    username ??= (await api.getMe().catch(() => undefined))?.username;
    if (username) return username;
    throw new HoldpointError(
      "unavailable",
      "Telegram did not tell the bot's name. Check HOLDPOINT_TELEGRAM_BOT_TOKEN.",
    );
  }
  return {
    async receive(webhook): Promise<ChatWebhookReply> {
      requireMatch(webhook.headers["x-telegram-bot-api-secret-token"], settings.webhookSecret, "secret token");
      const message = await telegramMessage(bodyOf(webhook), ownName);
      if (message) await accept(message);
      return {};
    },
    async send({ to, post }): Promise<void> {
      const { text, entities } = telegramText(post);
      const answered = to.thread ? { message_id: Number(to.thread), allow_sending_without_reply: true } : undefined;
      await api
        .sendMessage(to.chat, text, {
          entities,
          link_preview_options: { is_disabled: true },
          reply_parameters: answered,
        })
        .catch((error: unknown) => Promise.reject(deliveryError(error)));
    },
  };
}
