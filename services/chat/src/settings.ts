import { z } from "zod";
import { type Environment, readSettings } from "#bus";
import { HoldpointError, isLoopback } from "#protocol";

const secret = z
  .string()
  .trim()
  .regex(/^[!-~]+$/, "use the secret alone, with no spaces")
  .optional();

function secretLike(pattern: RegExp, advice: string): z.ZodOptional<z.ZodString> {
  return z.string().trim().regex(pattern, advice).optional();
}

function isSafeUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, username, password } = new URL(text);
  return !username && !password && (protocol === "https:" || (protocol === "http:" && isLoopback(hostname)));
}

const url = z.string().trim().refine(isSafeUrl, "use an https URL (or http on loopback) with no user or password");
const apiUrl = url.transform((text) => text.replace(/\/+$/, ""));

const environmentSchema = z.object({
  HOLDPOINT_SLACK_BOT_TOKEN: secretLike(/^xoxb-[\w-]+$/, "use the bot token, which starts with xoxb-"),
  HOLDPOINT_SLACK_APP_TOKEN: secretLike(/^xapp-[\w-]+$/, "use the app-level token, which starts with xapp-"),
  HOLDPOINT_SLACK_SIGNING_SECRET: secret,
  HOLDPOINT_SLACK_API_URL: apiUrl.default("https://slack.com/api"),
  HOLDPOINT_TELEGRAM_BOT_TOKEN: secretLike(/^\d+:[\w-]+$/, "use the token from BotFather: digits, a colon, a key"),
  HOLDPOINT_TELEGRAM_WEBHOOK_SECRET: secretLike(/^[\w-]{16,256}$/, "use 16 to 256 letters, digits, - or _"),
  HOLDPOINT_TELEGRAM_API_URL: apiUrl.default("https://api.telegram.org"),
  HOLDPOINT_WHATSAPP_ACCESS_TOKEN: secret,
  HOLDPOINT_WHATSAPP_APP_SECRET: secret,
  HOLDPOINT_WHATSAPP_VERIFY_TOKEN: secret,
  HOLDPOINT_WHATSAPP_PHONE_NUMBER_ID: secretLike(/^\d+$/, "use the phone number's id, which is all digits"),
  HOLDPOINT_WHATSAPP_TEMPLATE: secretLike(
    /^\w+:\w+(?::[a-z_][a-z\d_]*)?$/,
    "use NAME:LANGUAGE, such as holdpoint_notice:en_US, and add :VARIABLE unless it is {{1}}",
  ),
  HOLDPOINT_WHATSAPP_API_URL: apiUrl.default("https://graph.facebook.com/v24.0"),
  HOLDPOINT_WEBHOOK_URL: url.optional(),
  HOLDPOINT_WEBHOOK_SECRET: z
    .string()
    .trim()
    .refine(
      (text) => text.length >= 38 && text.startsWith("whsec_") && z.base64().safeParse(text.slice(6)).success,
      "use whsec_ followed by the output of `openssl rand -base64 32`",
    )
    .optional(),
});

export interface SlackSettings {
  apiUrl: string;
  botToken: string;
  appToken?: string;
  signingSecret?: string;
}

export interface TelegramSettings {
  apiUrl: string;
  botToken: string;
  webhookSecret: string;
}

export interface WhatsAppSettings {
  apiUrl: string;
  accessToken: string;
  appSecret: string;
  verifyToken: string;
  phoneNumberId: string;
  template?: string;
}

export interface WebhookSettings {
  url: string;
  secret: string;
}

export interface ChatSettings {
  slack?: SlackSettings;
  telegram?: TelegramSettings;
  whatsapp?: WhatsAppSettings;
  webhook?: WebhookSettings;
}

type Variables = z.output<typeof environmentSchema>;

/** A platform is off when none of its variables is set. Half a set-up is an error, since it would fail in silence. */
export function readChatSettings(env: Environment): ChatSettings {
  const given = readSettings(environmentSchema, env);
  const isUsed = (prefix: string): boolean =>
    Object.keys(given).some((name) => name.startsWith(`HOLDPOINT_${prefix}_`) && !name.endsWith("_API_URL"));
  const need = (name: keyof Variables): string => given[name] ?? missing(name);
  const settings: ChatSettings = {};
  if (isUsed("SLACK")) {
    const { HOLDPOINT_SLACK_APP_TOKEN: appToken, HOLDPOINT_SLACK_SIGNING_SECRET: signingSecret } = given;
    if (!appToken && !signingSecret) missing("HOLDPOINT_SLACK_APP_TOKEN or HOLDPOINT_SLACK_SIGNING_SECRET");
    const botToken = need("HOLDPOINT_SLACK_BOT_TOKEN");
    settings.slack = { apiUrl: given.HOLDPOINT_SLACK_API_URL, botToken, appToken, signingSecret };
  }
  if (isUsed("TELEGRAM")) {
    settings.telegram = {
      apiUrl: given.HOLDPOINT_TELEGRAM_API_URL,
      botToken: need("HOLDPOINT_TELEGRAM_BOT_TOKEN"),
      webhookSecret: need("HOLDPOINT_TELEGRAM_WEBHOOK_SECRET"),
    };
  }
  if (isUsed("WHATSAPP")) {
    settings.whatsapp = {
      apiUrl: given.HOLDPOINT_WHATSAPP_API_URL,
      accessToken: need("HOLDPOINT_WHATSAPP_ACCESS_TOKEN"),
      appSecret: need("HOLDPOINT_WHATSAPP_APP_SECRET"),
      verifyToken: need("HOLDPOINT_WHATSAPP_VERIFY_TOKEN"),
      phoneNumberId: need("HOLDPOINT_WHATSAPP_PHONE_NUMBER_ID"),
      template: given.HOLDPOINT_WHATSAPP_TEMPLATE,
    };
  }
  if (isUsed("WEBHOOK")) {
    settings.webhook = { url: need("HOLDPOINT_WEBHOOK_URL"), secret: need("HOLDPOINT_WEBHOOK_SECRET") };
  }
  return settings;
}

function missing(name: string): never {
  throw new HoldpointError("invalid_request", `Chat is set up only in part. Set ${name} as well.`);
}
