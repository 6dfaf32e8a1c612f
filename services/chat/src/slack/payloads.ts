import { z } from "zod";
import type { ChatMessage, SeenRequest } from "#bus";
import { parseMessage, proposalRefSchema, readJson } from "#protocol";
import { typedText } from "./blocks.ts";
import { BUTTONS, type ButtonName } from "./card.ts";
import type { DialogName, Fields } from "./dialogs.ts";

interface Gesture {
  /** The same each time that Slack delivers it. */
  id: string;
  user: string;
  channel: string;
}

/** What a payload means to Holdpoint, whether it came over HTTP or the socket. */
export type SlackInput =
  | { type: "challenge"; challenge: string }
  | { type: "message" | "command"; message: ChatMessage }
  | (Gesture & { type: "reaction"; ts: string; choice: "approve" | "reject" })
  | (Gesture & { type: "click"; button: ButtonName; seen: SeenRequest; trigger: string })
  | (Gesture & { type: "submission"; dialog: DialogName; seen: SeenRequest; fields: Fields });

const withId = z.object({ id: z.string() });
const seenSchema = proposalRefSchema.extend({ digest: z.string() });

const challenge = z
  .object({ type: z.literal("url_verification"), challenge: z.string() })
  .transform(({ challenge }): SlackInput => ({ type: "challenge", challenge }));

const reaction = z
  .object({
    event_id: z.string(),
    event: z.object({
      type: z.literal("reaction_added"),
      user: z.string(),
      reaction: z.enum(["white_check_mark", "x"]),
      item: z.object({ channel: z.string(), ts: z.string() }),
    }),
  })
  .transform(
    ({ event_id: id, event: { user, reaction, item } }): SlackInput => ({
      type: "reaction",
      id,
      user,
      ...item,
      choice: reaction === "x" ? "reject" : "approve",
    }),
  );

/** A mention or a direct message, as a person first wrote it. An edit or a bot's post never runs. */
const message = z
  .object({
    event: z
      .object({
        type: z.enum(["app_mention", "message"]),
        channel_type: z.string().optional(),
        user: z.string(),
        channel: z.string(),
        text: z.string(),
        ts: z.string(),
        thread_ts: z.string().optional(),
        bot_id: z.never().optional(),
        subtype: z.never().optional(),
        edited: z.never().optional(),
      })
      .refine(({ type, channel_type: channelType }) => type === "app_mention" || channelType === "im"),
  })
  .transform(
    ({ event: { user, channel, text, ts, thread_ts: thread = ts } }): SlackInput => ({
      type: "message",
      message: {
        id: `${channel}:${ts}`,
        user,
        text: typedText(text),
        sentAt: Number(ts) * 1000,
        replyTo: { platform: "slack", chat: channel, thread },
      },
    }),
  );

/** The app may not be in the channel where the command was typed, so a later answer is a direct message. */
const command = z
  .object({ command: z.string(), text: z.string().default(""), user_id: z.string(), trigger_id: z.string() })
  .transform(
    ({ text, user_id: user, trigger_id: id }): SlackInput => ({
      type: "command",
      message: {
        id,
        user,
        text: `/${typedText(text).trim()}`,
        sentAt: Date.now(),
        replyTo: { platform: "slack", chat: user },
      },
    }),
  );

const click = z
  .object({
    type: z.literal("block_actions"),
    user: withId,
    channel: withId,
    trigger_id: z.string(),
    actions: z.tuple([z.object({ action_id: z.enum(BUTTONS), value: z.string() })]),
  })
  .transform(
    ({ user, channel, trigger_id: trigger, actions: [action] }): SlackInput => ({
      type: "click",
      id: trigger,
      user: user.id,
      channel: channel.id,
      button: action.action_id,
      seen: parseMessage(seenSchema, action.value, "button"),
      trigger,
    }),
  );

const fieldState = z.object({
  value: z.string().nullish(),
  selected_option: z.object({ value: z.string() }).nullish(),
});

const submission = z
  .object({
    type: z.literal("view_submission"),
    user: withId,
    view: z.object({
      id: z.string(),
      callback_id: z.enum(BUTTONS).exclude(["approve"]),
      private_metadata: z.string(),
      state: z.object({ values: z.record(z.string(), z.record(z.string(), fieldState)) }),
    }),
  })
  .transform(({ user, view }): SlackInput => {
    const metadata = z.object({ seen: seenSchema, channel: z.string() });
    const fields = Object.entries(view.state.values).map(([name, { [name]: state }]) => [
      name,
      state?.value ?? state?.selected_option?.value,
    ]);
    return {
      type: "submission",
      id: view.id,
      user: user.id,
      ...parseMessage(metadata, view.private_metadata, "dialog"),
      dialog: view.callback_id,
      fields: Object.fromEntries(fields),
    };
  });

const inputSchema = z.union([challenge, reaction, message, command, click, submission]);

/** Nothing for the many payloads that do not concern Holdpoint. */
export function readPayload(payload: unknown): SlackInput | undefined {
  return inputSchema.safeParse(payload).data;
}

/** Events are JSON, commands are forms, and clicks are JSON inside a form. */
export function payloadOfBody(body: Buffer): unknown {
  const text = body.toString();
  if (text.trimStart().startsWith("{")) return readJson(text, "Slack event");
  const form = Object.fromEntries(new URLSearchParams(text));
  return form.payload ? readJson(form.payload, "Slack payload") : form;
}
