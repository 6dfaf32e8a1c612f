import type { Notice, Sealed } from "#lifecycle";
import type { Ballot, ChatPlatform, ProposalRef } from "#protocol";
import type { Bucket, Call, Queue } from "../channel.ts";

const WEEK_SECONDS = 7 * 86_400;

/** A platform's HTTP request, untouched, since its signature covers the exact bytes. */
export interface ChatWebhook {
  platform: ChatPlatform;
  method: string;
  headers: Record<string, string | undefined>;
  query: Record<string, string | undefined>;
  bodyBase64: string;
  address: string;
}

/** Text is sent as it is, an object as JSON. */
export interface ChatWebhookReply {
  body?: string | object;
}

export const chatWebhookCall: Call<ChatWebhook, ChatWebhookReply> = {
  kind: "call",
  name: "chat_webhook",
  from: ["gateway"],
  to: ["chat"],
};

export interface ChatAddress {
  platform: ChatPlatform;
  /** The platform's id of a channel, chat or user. */
  chat: string;
  thread?: string;
  /** The one user who sees the message, where the platform can do that. */
  onlyFor?: string;
}

export interface ChatMessage {
  /** The same each time that the platform delivers this message. */
  id: string;
  user: string;
  text: string;
  sentAt: number;
  replyTo: ChatAddress;
}

/** `quoted` and `code` hold other people's text, which no platform may interpret. */
export type Span = string | { strong: string } | { quoted: string } | { time: string } | { mention: string };
export type Line = Span[] | { code: string };
/** A message in no platform's markup. */
export type Post = Line[];

export interface Letter {
  to: ChatAddress;
  post: Post;
  /** It answers no message. */
  unprompted?: boolean;
}

function chatQueue<Message>(name: string, inFlight: number): Queue<Message> {
  return { kind: "queue", name, from: ["chat"], to: "chat", inFlight, maxAgeSeconds: WEEK_SECONDS };
}

export const chatInboxQueue = chatQueue<Sealed<ChatMessage>>("chat_inbox", 16);

/** Keyed by platform, so that one's outage holds up no other. One at a time keeps the order. */
export const chatOutboxQueue = chatQueue<Sealed<Letter>>("chat_outbox", 1);

/** A proposal made from chat, whose sender has yet to hear how it ended. */
export interface Followed extends ProposalRef {
  message: Pick<ChatMessage, "id" | "user" | "replyTo">;
}

export const chatFollowQueue: Queue<Followed> = {
  kind: "queue",
  name: "chat_follow",
  from: ["chat"],
  to: "chat",
  inFlight: 10_000,
};

/** The JSON bodies of the outgoing webhook. */
export const outgoingWebhookQueue = chatQueue<string>("chat_webhook_out", 8);

/** What has been done already. WhatsApp repeats a delivery for up to a week. */
export const chatDoneBucket: Bucket<true> = {
  kind: "bucket",
  name: "chat_done",
  writers: ["chat"],
  readers: [],
  ttl: WEEK_SECONDS + 86_400,
};

/** A request as someone saw it. An edit changes the digest. */
export interface SeenRequest extends ProposalRef {
  digest: string;
}

export interface SlackVote {
  /** The same each time that Slack delivers it. */
  id: string;
  user: string;
  channel: string;
  seen: SeenRequest;
  ballot: Ballot;
  /** Cast in the dialog that shows the whole action. */
  reviewed?: boolean;
}

/** It names a message, which may or may not show a request. */
export type SlackReaction = Omit<SlackVote, "seen"> & { ts: string };

export const slackVotesQueue = chatQueue<Sealed<SlackVote | SlackReaction>>("slack_votes", 64);

export const slackNoticesQueue = chatQueue<Notice>("slack_notices", 8);

/** One Slack message that shows a request. */
export interface SlackCard {
  /** The channel or user that the policy names. */
  target: string;
  channel: string;
  ts: string;
  /** The message of a like request, under which it was posted. */
  thread?: string;
  digest: string;
  /** A hash of what it says. */
  shown: string;
}

export interface SlackCards {
  cards: SlackCard[];
  heldUntil?: number;
}

/** Keyed like the proposal. One replica at a time holds an entry, so none posts twice or shows an older state. */
export const slackCardsBucket: Bucket<SlackCards> = {
  kind: "bucket",
  name: "slack_cards",
  writers: ["chat"],
  readers: [],
  ttl: "retention",
};

/** Finds a request by its message, which is all that a reaction names, or by the group of like requests it leads. */
export const slackMessagesBucket: Bucket<SeenRequest> = {
  kind: "bucket",
  name: "slack_messages",
  writers: ["chat"],
  readers: [],
  ttl: "retention",
};
