import { z } from "zod";
import type { ChatMessage, ChatWebhookReply, Letter, Post } from "#bus";
import { parseMessage } from "#protocol";
import {
  type Accept,
  bodyOf,
  hmacHex,
  type Platform,
  rateLimited,
  requireMatch,
  SEND_TIMEOUT_MS,
  Undeliverable,
} from "./platform.ts";
import { type Piece, piecesOf } from "./post.ts";
import type { WhatsAppSettings } from "./settings.ts";

/** WhatsApp takes 4,096 characters, and 1,024 in a template, whose own words need room too. */
const TEXT_LENGTH = 4000;
const TEMPLATE_LENGTH = 850;
const MARKUP_LENGTH = 6;
/** The Graph API reports most rate limits with status 400. */
const RATE_LIMIT_CODES = [4, 80_007, 130_429, 131_056];
/** A service fault or an expired token. Both pass, or can be put right. */
const PASSING_CODES = [1, 2, 190, 131_000, 131_016];
/** The template is missing, or its variables are not the one that is sent, or its own words leave too little room. */
const TEMPLATE_CODES = [132_000, 132_001, 132_005, 132_012];
const TEMPLATE_ADVICE =
  "HOLDPOINT_WHATSAPP_TEMPLATE must name an approved template whose body has {{1}}, no other variable and at most 150 characters.";

const graphError = z.object({ code: z.number(), message: z.string().optional(), title: z.string().optional() });

const changeSchema = z.object({
  metadata: z.object({ phone_number_id: z.string() }).optional(),
  messages: z
    .array(
      z.object({
        id: z.string(),
        from: z.string().optional(),
        from_user_id: z.string().optional(),
        timestamp: z.coerce.number(),
        text: z.object({ body: z.string() }).optional(),
        context: z.object({ forwarded: z.boolean(), frequently_forwarded: z.boolean() }).partial().optional(),
      }),
    )
    .default([]),
  statuses: z
    .array(z.object({ recipient_id: z.string().optional(), errors: z.array(graphError).default([]) }))
    .default([]),
});
type Change = z.infer<typeof changeSchema>;

const notificationSchema = z.object({
  entry: z.array(z.object({ changes: z.array(z.object({ value: changeSchema })).default([]) })),
});

interface Hooks {
  accept: Accept;
  isListed: (user: string) => boolean;
  /** WhatsApp takes a message first, and reports later that it could not deliver it. */
  undelivered: (chat: string, why: string) => Promise<void>;
}

/** A sender has a phone number, a user id or both. The policy may list either. */
function messagesOf({ messages }: Change, isListed: Hooks["isListed"]): ChatMessage[] {
  return messages.flatMap(({ id, from, from_user_id: userId, timestamp, text, context }) => {
    const ids = [from, userId].filter((known) => known !== undefined);
    const user = ids.find(isListed) ?? ids[0];
    if (!user || !text || context?.forwarded || context?.frequently_forwarded) return [];
    return [{ id, user, text: text.body, sentAt: timestamp * 1000, replyTo: { platform: "whatsapp", chat: user } }];
  });
}

function marked({ text, style }: Piece): string {
  if (style === "plain") return text;
  // WhatsApp has no escape, so a backtick that could close the span is shown as its look-alike.
  return style === "strong" ? `*${text}*` : `\`\`\`${text.replaceAll("`", "ˋ")}\`\`\``;
}

export function whatsAppText(post: Post, length = TEXT_LENGTH): string {
  return piecesOf(post, length, MARKUP_LENGTH).map(marked).join("");
}

/** A day after a user's last message, only a template reaches them. Its parameter may hold no line break. */
function contentOf({ post, unprompted }: Letter, template: string | undefined): object {
  if (!unprompted || !template) return { type: "text", text: { body: whatsAppText(post), preview_url: false } };
  const [name, code, variable] = template.split(":");
  const text = whatsAppText(post, TEMPLATE_LENGTH).replace(/\s+/g, " ");
  const components = [{ type: "body", parameters: [{ type: "text", parameter_name: variable, text }] }];
  return { type: "template", template: { name, language: { code }, components } };
}

async function deliveryError(response: Response): Promise<Error> {
  const error = z.object({ error: graphError }).safeParse(await response.json().catch(() => undefined)).data?.error;
  const code = error?.code ?? 0;
  if (response.status === 429 || RATE_LIMIT_CODES.includes(code)) {
    return rateLimited(response.headers.get("retry-after"));
  }
  const advice = TEMPLATE_CODES.includes(code) ? ` ${TEMPLATE_ADVICE}` : "";
  const why = `WhatsApp answered ${response.status}: ${error?.message ?? "no reason given"}${advice}`;
  return response.status === 400 && !PASSING_CODES.includes(code) ? new Undeliverable(why) : new Error(why);
}

export function openWhatsApp(settings: WhatsAppSettings, { accept, isListed, undelivered }: Hooks): Platform {
  const take = async (change: Change): Promise<void> => {
    // One app's webhook hears of all of its phone numbers.
    if (change.metadata?.phone_number_id !== settings.phoneNumberId) return;
    for (const message of messagesOf(change, isListed)) await accept(message);
    for (const { recipient_id: chat = "a user", errors } of change.statuses) {
      for (const { code, title } of errors) await undelivered(chat, `${title ?? "Error"} (${code})`);
    }
  };
  return {
    async receive(webhook): Promise<ChatWebhookReply> {
      const { method, query, headers } = webhook;
      if (method !== "POST") {
        const token = query["hub.mode"] === "subscribe" ? query["hub.verify_token"] : undefined;
        requireMatch(token, settings.verifyToken, "verify token");
        return { body: query["hub.challenge"] };
      }
      const body = bodyOf(webhook);
      requireMatch(headers["x-hub-signature-256"], `sha256=${hmacHex(settings.appSecret, body)}`, "signature");
      const { entry } = parseMessage(notificationSchema, body, "WhatsApp notification");
      for (const { value } of entry.flatMap(({ changes }) => changes)) await take(value);
      return {};
    },
    async send(letter): Promise<void> {
      const { chat } = letter.to;
      const recipient = /^\+?\d+$/.test(chat) ? { to: chat } : { recipient: chat };
      const response = await fetch(`${settings.apiUrl}/${settings.phoneNumberId}/messages`, {
        method: "POST",
        headers: { authorization: `Bearer ${settings.accessToken}`, "content-type": "application/json" },
        body: JSON.stringify({ messaging_product: "whatsapp", ...recipient, ...contentOf(letter, settings.template) }),
        redirect: "error",
        signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
      });
      if (!response.ok) throw await deliveryError(response);
      await response.body?.cancel();
    },
  };
}
