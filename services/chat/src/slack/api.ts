import type { WebClientOptions } from "@slack/web-api";
import { type Logger, LogLevel, WebAPIPlatformError, WebAPIRateLimitedError, WebClient } from "@slack/web-api";
import { rateLimited, SEND_TIMEOUT_MS, Undeliverable } from "../platform.ts";
import type { SlackSettings } from "../settings.ts";

/** Slack's own trouble, or a token that the operator can replace. The message waits for either. */
const PASSING_ERRORS = new Set([
  "account_inactive",
  "fatal_error",
  "internal_error",
  "invalid_auth",
  "org_login_required",
  "rate_limited",
  "ratelimited",
  "request_timeout",
  "service_unavailable",
  "team_added_to_org",
  "token_expired",
  "token_revoked",
]);

const ADVICE: Record<string, string> = {
  not_in_channel: "Invite the app to the channel.",
  channel_not_found: "Use the channel's id, and invite the app to it.",
  missing_scope: "Install the app again, from the manifest.",
};

const ignore = (): void => {};

/** The SDK would print whole payloads. Every failure also reaches its caller, which logs it. */
export const silentLogger: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  setLevel: ignore,
  setName: ignore,
  getLevel: () => LogLevel.ERROR,
};

/** The queue does the retrying, since the SDK's own would be lost in a restart. */
export function clientOptions({ apiUrl }: SlackSettings): WebClientOptions {
  return {
    slackApiUrl: `${apiUrl}/`,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout: SEND_TIMEOUT_MS,
    logger: silentLogger,
  };
}

/** Makes one call, and sorts its failure into "later" and "never". */
export type CallSlack = <Result>(call: (client: WebClient) => Promise<Result>) => Promise<Result>;

export function slackCaller(settings: SlackSettings): CallSlack {
  const client = new WebClient(settings.botToken, clientOptions(settings));
  return (call) =>
    call(client).catch((error: unknown) => {
      if (error instanceof WebAPIRateLimitedError) throw rateLimited(error.retryAfter);
      if (!(error instanceof WebAPIPlatformError) || PASSING_ERRORS.has(error.data.error)) throw error;
      throw new Undeliverable(`Slack answered ${error.data.error}. ${ADVICE[error.data.error] ?? ""}`.trim());
    });
}

export const NO_PREVIEWS = { unfurl_links: false, unfurl_media: false, mrkdwn: false } as const;
