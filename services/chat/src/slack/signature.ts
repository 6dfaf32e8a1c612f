import type { ChatWebhook } from "#bus";
import { HoldpointError } from "#protocol";
import { bodyOf, hmacHex, requireMatch } from "../platform.ts";

const TOLERANCE_SECONDS = 300;

/** Returns the body, once it is known to be Slack's and fresh. */
export function verifiedBody(webhook: ChatWebhook, signingSecret: string, now: number): Buffer {
  const body = bodyOf(webhook);
  const timestamp = webhook.headers["x-slack-request-timestamp"] ?? "";
  const expected = `v0=${hmacHex(signingSecret, `v0:${timestamp}:`, body)}`;
  requireMatch(webhook.headers["x-slack-signature"], expected, "signature");
  if (Math.abs(now / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS) return body;
  throw new HoldpointError(
    "unauthenticated",
    "The timestamp is more than five minutes off. Check this server's clock.",
  );
}
