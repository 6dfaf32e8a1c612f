import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { type Bus, type ChatMessage, type ChatWebhook, type ChatWebhookReply, type Letter, RetryLater } from "#bus";
import { redact } from "#effects";
import { type EventSubject, HoldpointError, newEvent } from "#protocol";

export const SEND_TIMEOUT_MS = 10_000;

/** What Holdpoint needs of a chat platform. */
export interface Platform {
  /** Verifies a webhook, and stores what it carries before answering. */
  receive(webhook: ChatWebhook): Promise<ChatWebhookReply>;
  /** Throws `Undeliverable` where trying again cannot help. Any other failure is tried again. */
  send(letter: Letter): Promise<void>;
}

/** Stores a verified message, to be answered. */
export type Accept = (message: ChatMessage) => Promise<void>;

export class Undeliverable extends Error {}

export function rateLimited(retryAfterSeconds: unknown): RetryLater {
  const seconds = Number(retryAfterSeconds);
  return new RetryLater((seconds > 0 ? Math.min(seconds, 3600) : 5) * 1000);
}

/** Runs a delivery. One that is refused for good is recorded, so that it cannot hold up those behind it. */
export async function deliver(
  bus: Bus,
  destination: string,
  send: () => Promise<unknown>,
  about?: EventSubject,
): Promise<void> {
  try {
    await send();
  } catch (error) {
    if (!(error instanceof Undeliverable)) throw error;
    await recordUndelivered(bus, destination, error.message, about);
  }
}

export function recordUndelivered(bus: Bus, destination: string, reason: string, about?: EventSubject): Promise<void> {
  const why = redact(reason);
  bus.log.warn(`A message to ${destination} was refused: ${why}`);
  return bus.record(newEvent({ type: "chat_undelivered", data: { destination, why } }, about));
}

export function bodyOf({ bodyBase64 }: ChatWebhook): Buffer {
  return Buffer.from(bodyBase64, "base64");
}

export function hmacHex(secret: string, ...parts: (string | Buffer)[]): string {
  const hmac = createHmac("sha256", secret);
  for (const part of parts) hmac.update(part);
  return hmac.digest("hex");
}

/** Compares in constant time, whatever the lengths. */
export function requireMatch(given: string | undefined, expected: string, what: string): void {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  if (given !== undefined && timingSafeEqual(digest(given), digest(expected))) return;
  throw new HoldpointError(
    "unauthenticated",
    `The ${what} is missing or wrong. Check that both sides hold one secret.`,
  );
}
