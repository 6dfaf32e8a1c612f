import { type ChatMessage, grantPreviewCall, rawRequestDetail, type SeenRequest } from "#bus";
import { refOf } from "#lifecycle";
import type { RequestDetail } from "#protocol";
import { answer, utteranceOf } from "../conversation/answers.ts";
import type { Dependencies } from "../dependencies.ts";
import type { Accept } from "../platform.ts";
import { errorPost, quoted, say } from "../post.ts";
import { outcomeLine, voteLines } from "../request-text.ts";
import { recordChatRefusal, rightsOf } from "../users.ts";
import type { CallSlack } from "./api.ts";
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

async function click(slack: Slack, input: Input<"click">): Promise<void> {
  const { id, user, channel, seen, button } = input;
  if (button === "approve") return storeVote(slack, { id, user, channel, seen, ballot: { choice: "approve" } });
  const dialog = await dialogFor(slack, button, input).catch((error: unknown) => messageDialog(errorPost(error)));
  const view = { ...dialog, callback_id: button, private_metadata: JSON.stringify({ seen, channel }) };
  await slack.call(({ views }) => views.open({ trigger_id: input.trigger, view }));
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

async function command(slack: Slack, message: ChatMessage): Promise<object> {
  const reply = await answer(slack, message, utteranceOf(slack, message)).catch(errorPost);
  if (!reply) await slack.accept(message);
  return { response_type: "ephemeral", ...contentOf(reply ?? say("Proposed. The answer comes as a direct message.")) };
}

/** Handles a verified payload, and returns the body of its acknowledgement. */
export async function handlePayload(slack: Slack, payload: unknown): Promise<object | undefined> {
  const input = readPayload(payload);
  if (input?.type === "challenge") return { challenge: input.challenge };
  if (input?.type === "command") return command(slack, input.message);
  if (input?.type === "submission") return submit(slack, input);
  if (input?.type === "message") await slack.accept(input.message);
  if (input?.type === "reaction") await react(slack, input);
  if (input?.type === "click") await click(slack, input);
  return undefined;
}
