import { createHmac, randomUUID } from "node:crypto";
import { type Answer, eventually, post, type Received, StandIn } from "./stand-in.ts";

const now = () => Math.floor(Date.now() / 1000);

interface Sending {
  ageSeconds?: number;
  secret?: string;
  id?: number;
}

/** What the tests do alike on Telegram and WhatsApp. */
abstract class MobileStandIn extends StandIn {
  readonly messages: { chat: string; text: string; body }[] = [];
  gateway: string;
  protected lastId = 0;
  protected readonly started = now();

  abstract write(user: string, text: string, sending?: Sending): ReturnType<typeof post>;

  holding(words: string) {
    return this.messages.filter(({ text }) => text.includes(words));
  }

  message(words: string) {
    return eventually(() => this.holding(words)[0]);
  }

  /** Writes to the bot, and returns its next message to that user. */
  async ask(user: string, text: string, sending?: Sending) {
    const before = this.messages.length;
    await this.write(user, text, sending);
    return (await eventually(() => this.messages.slice(before).find(({ chat }) => chat === user))).text;
  }
}

export class TelegramStandIn extends MobileStandIn {
  readonly token = "123456:stand-in-telegram-token";
  readonly secret = "stand-in-webhook-secret";
  readonly rateLimit = {
    status: 429,
    body: { ok: false, error_code: 429, description: "Too Many Requests", parameters: { retry_after: 1 } },
  };
  readonly refusal = { status: 403, body: { ok: false, error_code: 403, description: "Forbidden: bot was blocked" } };

  get env() {
    return {
      HOLDPOINT_TELEGRAM_API_URL: this.url,
      HOLDPOINT_TELEGRAM_BOT_TOKEN: this.token,
      HOLDPOINT_TELEGRAM_WEBHOOK_SECRET: this.secret,
    };
  }

  protected answer({ path, raw }: Received): Answer {
    const refuse = (status: number, description: string) => ({
      status,
      body: { ok: false, error_code: status, description },
    });
    if (path === `/bot${this.token}/getMe`) return { body: { ok: true, result: { username: "HoldBot" } } };
    if (path !== `/bot${this.token}/sendMessage`) return refuse(401, "Unauthorized");
    const body = JSON.parse(raw);
    if (body.text.length > 4096) return refuse(400, "Bad Request: message is too long");
    this.messages.push({ chat: String(body.chat_id), text: body.text, body });
    return { body: { ok: true, result: { message_id: ++this.lastId } } };
  }

  write(user: string, text: string, { ageSeconds = 0, secret = this.secret, id = ++this.lastId }: Sending = {}) {
    const sender = { from: { id: Number(user), is_bot: false }, chat: { id: Number(user), type: "private" } };
    const update = { update_id: id, message: { message_id: id, date: this.started - ageSeconds, text, ...sender } };
    return post(`${this.gateway}/v1/chat/telegram`, JSON.stringify(update), {
      "x-telegram-bot-api-secret-token": secret,
    });
  }
}

export class WhatsAppStandIn extends MobileStandIn {
  readonly token = "stand-in-access-token";
  readonly secret = "stand-in-app-secret";
  readonly rateLimit = { status: 429, headers: { "retry-after": "1" }, body: { error: { code: 130_429 } } };
  readonly refusal = { status: 400, body: { error: { code: 131_026, message: "Message undeliverable" } } };

  get env() {
    return {
      HOLDPOINT_WHATSAPP_API_URL: `${this.url}/v1`,
      HOLDPOINT_WHATSAPP_ACCESS_TOKEN: this.token,
      HOLDPOINT_WHATSAPP_APP_SECRET: this.secret,
      HOLDPOINT_WHATSAPP_VERIFY_TOKEN: "stand-in-verify-token",
      HOLDPOINT_WHATSAPP_PHONE_NUMBER_ID: "42",
      HOLDPOINT_WHATSAPP_TEMPLATE: "holdpoint_notice:en_US",
    };
  }

  protected answer({ path, headers, raw }: Received): Answer {
    if (path !== "/v1/42/messages" || headers.authorization !== `Bearer ${this.token}`) {
      return { status: 401, body: { error: { code: 190 } } };
    }
    const body = JSON.parse(raw);
    const text = body.text?.body ?? body.template.components[0].parameters[0].text;
    const invalid = body.template ? text.length > 1024 || /[\n\t]| {5}/.test(text) : text.length > 4096;
    if (invalid) return { status: 400, body: { error: { code: 100, message: "Invalid parameter" } } };
    this.messages.push({ chat: body.to ?? body.recipient, text, body });
    return { body: { messages: [{ id: randomUUID() }] } };
  }

  notify(change: object, secret = this.secret) {
    const value = { messaging_product: "whatsapp", metadata: { phone_number_id: "42" }, ...change };
    // Spaced out, so that a signature over anything but the raw bytes would fail.
    const body = JSON.stringify({ entry: [{ changes: [{ field: "messages", value }] }] }, null, 1);
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    return post(`${this.gateway}/v1/chat/whatsapp`, body, { "x-hub-signature-256": signature });
  }

  write(user: string, text: string, { ageSeconds = 0, secret, id = ++this.lastId }: Sending = {}) {
    const sender = /^\d+$/.test(user) ? { from: user } : { from_user_id: user };
    const timestamp = String(this.started - ageSeconds);
    return this.notify(
      { messages: [{ id: `wamid.${id}`, ...sender, timestamp, type: "text", text: { body: text } }] },
      secret,
    );
  }
}

/** Receives the outgoing webhook, and checks its signature as the Standard Webhooks specification says. */
export class PagerStandIn extends StandIn {
  readonly #key = Buffer.from("a stand-in key of thirty-two byte");
  readonly notices = [];

  get env() {
    return {
      HOLDPOINT_WEBHOOK_URL: `${this.url}/hook`,
      HOLDPOINT_WEBHOOK_SECRET: `whsec_${this.#key.toString("base64")}`,
    };
  }

  protected answer({ headers, raw }: Received): Answer {
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${raw}`;
    const signature = `v1,${createHmac("sha256", this.#key).update(signed).digest("base64")}`;
    const fresh = Math.abs(now() - Number(headers["webhook-timestamp"])) < 300;
    if (headers["webhook-signature"] !== signature || !fresh) return { status: 401 };
    this.notices.push({ id: headers["webhook-id"], ...JSON.parse(raw) });
    return {};
  }
}
