import type { ModalView } from "@slack/types";
import { type ChatMessage, grantPreviewCall, type Post, rawRequestDetail, type SeenRequest } from "#bus";
import { refOf } from "#lifecycle";
import { HoldpointError, type RequestDetail } from "#protocol";
import { answer, utteranceOf } from "../conversation/answers.ts";
import type { Dependencies } from "../dependencies.ts";
import type { Accept } from "../platform.ts";
import { errorPost, quoted, say } from "../post.ts";
import { outcomeLine, voteLines } from "../request-text.ts";
import { recordChatRefusal, rightsOf } from "../users.ts";
import { type CallSlack, NO_PREVIEWS } from "./api.ts";
import { contentOf } from "./blocks.ts";
import {
  ballotOf,
  type Dialog,
  type DialogName,
  editDialog,
  FieldError,
  grantDialog,
  messageDialog,
  rejectDialog,
  reviewDialog,
} from "./dialogs.ts";
import { readPayload, type SlackInput } from "./payloads.ts";
import { storeVote } from "./votes.ts";

export interface Slack extends Dependencies {
  call: CallSlack;
  accept: Accept;
}

type Input<Type> = SlackInput & { type: Type };

/** Of Slack's three seconds, these leave one for the way here and back, and two for opening a dialog. */
const ACKNOWLEDGE_MS = 2000;
const DIALOG_MS = 1000;
const LATE = Symbol("late");
const VOTE_UNSURE =
  "Holdpoint is slow just now, and has not stored your answer yet. If the message does not show it soon, send it again.";

function within<Value>(ms: number, work: Promise<Value>): Promise<Value | typeof LATE> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms, LATE);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Once Slack has its acknowledgement it shows no error of its own, so any failure needs words. */
function failurePost({ bus }: Slack, error: unknown): Post {
  if (error instanceof HoldpointError) return errorPost(error);
  bus.log.warn({ err: error }, "A Slack interaction failed.");
  return say("Holdpoint could not finish this. Try again.");
}

/** With its secrets, so that an edit can tell whether any were hidden. Every dialog redacts what it shows. */
async function read({ proposals }: Slack, seen: SeenRequest): Promise<RequestDetail> {
  return rawRequestDetail(proposals, await proposals.get(seen));
}

async function dialogFor(slack: Slack, name: DialogName, { user, seen }: Input<"click">): Promise<Dialog> {
  if (!rightsOf(slack, "slack", user).read) {
    await recordChatRefusal(slack.bus, { platform: "slack", user, why: `Not allowed to answer ${seen.id}.` });
    return messageDialog(say("You are not an approver here. An operator can add your id, ", quoted(user), "."));
  }
  const request = await read(slack, seen);
  if (request.state !== "pending") return messageDialog([outcomeLine(request), ...voteLines(request)]);
  if (name === "reject") return rejectDialog(request);
  if (request.digest !== seen.digest) return messageDialog(say("This request has changed. A newer message shows it."));
  if (name !== "grant") return name === "edit" ? editDialog(request) : reviewDialog(request);
  return grantDialog(request, await slack.bus.call(grantPreviewCall, { ...refOf(seen), bounds: { uses: 1 } }));
}

async function approve(slack: Slack, { id, user, channel, seen }: Input<"click">): Promise<void> {
  const storing = storeVote(slack, { id, user, channel, seen, ballot: { choice: "approve" } });
  const whisper = (post: Post): Promise<unknown> =>
    slack.call(({ chat }) => chat.postEphemeral({ channel, user, ...contentOf(post) }));
  // Slack never repeats a click, so once it is acknowledged only the person can.
  if ((await within(ACKNOWLEDGE_MS, storing)) !== LATE) return;
  const outcome = storing.catch((error: unknown) => whisper(failurePost(slack, error)));
  slack.bus.lifetime.track(Promise.all([whisper(say(VOTE_UNSURE)), outcome]));
}

/** A click's trigger lasts three seconds, so a dialog that is not ready opens empty, and is filled in later. */
async function openDialog(slack: Slack, name: DialogName, input: Input<"click">): Promise<void> {
  const { seen, channel, trigger: trigger_id } = input;
  const viewOf = (dialog: Dialog): ModalView => ({
    ...dialog,
    callback_id: name,
    private_metadata: JSON.stringify({ seen, channel }),
  });
  const making = dialogFor(slack, name, input).catch((error: unknown) => messageDialog(failurePost(slack, error)));
  const first = await within(DIALOG_MS, making);
  const view = viewOf(first === LATE ? messageDialog(say("Loading…")) : first);
  const opened = await slack.call(({ views }) => views.open({ trigger_id, view }));
  if (first !== LATE) return;
  const filled = { view_id: opened.view?.id ?? "", view: viewOf(await making) };
  await slack.call(({ views }) => views.update(filled));
}

async function submit(slack: Slack, input: Input<"submission">): Promise<object | undefined> {
  const { id, user, channel, seen, dialog, fields } = input;
  try {
    const ballot = ballotOf(dialog, await read(slack, seen), fields);
    await storeVote(slack, { id, user, channel, seen, ballot, reviewed: true });
    return undefined;
  } catch (error) {
    if (error instanceof FieldError) return { response_action: "errors", errors: { [error.field]: error.message } };
    throw error;
  }
}

function react(slack: Slack, { id, user, channel, ts, choice }: Input<"reaction">): Promise<void> {
  return storeVote(slack, { id, user, channel, ts, ballot: { choice } });
}

async function commandReply(slack: Slack, message: ChatMessage): Promise<Post | undefined> {
  const reply = await answer(slack, message, utteranceOf(slack, message)).catch(errorPost);
  if (!reply) await slack.accept(message);
  return reply;
}

async function command(slack: Slack, message: ChatMessage): Promise<object> {
  const ephemeral = (post: Post): object => ({ response_type: "ephemeral", ...contentOf(post) });
  const replying = commandReply(slack, message);
  const reply = await within(ACKNOWLEDGE_MS, replying);
  if (reply !== LATE) return ephemeral(reply ?? say("Proposed. The answer comes as a direct message."));
  // Not through the outbox, since it is the bus that is slow.
  const tell = async (post: Post | undefined): Promise<unknown> =>
    post && slack.call(({ chat }) => chat.postMessage({ channel: message.user, ...contentOf(post), ...NO_PREVIEWS }));
  slack.bus.lifetime.track(replying.catch((error: unknown) => failurePost(slack, error)).then(tell));
  return ephemeral(say("Holdpoint is slow just now, and has not finished this. The answer comes as a direct message."));
}

/** Handles a verified payload, and returns the body of its acknowledgement in time. Work that is not done goes on. */
export async function handlePayload(slack: Slack, payload: unknown): Promise<object | undefined> {
  const input = readPayload(payload);
  if (!input) return undefined;
  if (input.type === "challenge") return { challenge: input.challenge };
  if (input.type === "command") return command(slack, input.message);
  const inTime = async <Value>(work: Promise<Value>): Promise<Value | typeof LATE> => {
    const value = await within(ACKNOWLEDGE_MS, work);
    if (value === LATE) slack.bus.lifetime.track(work);
    return value;
  };
  if (input.type === "submission") {
    const reply = await inTime(submit(slack, input));
    // The dialog stays open with what was typed, and counts once however often it is sent.
    return reply === LATE ? { response_action: "errors", errors: { note: VOTE_UNSURE } } : reply;
  }
  if (input.type === "click") {
    await (input.button === "approve" ? approve(slack, input) : inTime(openDialog(slack, input.button, input)));
    return undefined;
  }
  if ((await inTime(input.type === "reaction" ? react(slack, input) : slack.accept(input.message))) !== LATE)
    return undefined;
  // Slack repeats an event that is not acknowledged.
  throw new HoldpointError("unavailable", "Holdpoint could not store this event in time. Send it again.");
}
