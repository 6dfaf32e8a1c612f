import type { KnownBlock, ModalView, PlainTextInput } from "@slack/types";
import type { Post } from "#bus";
import { redactAction } from "#effects";
import {
  type Action,
  actionSchema,
  type Ballot,
  canonicalJson,
  describeAction,
  type GrantBounds,
  type GrantTerms,
  HoldpointError,
  parseMessage,
  type RequestDetail,
  validate,
  visible,
  withExactNumbers,
} from "#protocol";
import { quoted, say } from "../post.ts";
import { effectSpans, originLines, riskLines, wholeAction } from "../request-text.ts";
import { blocksOf, label } from "./blocks.ts";
import { type ButtonName, fileLines, placeFor, reviewAdvice } from "./card.ts";

export type DialogName = Exclude<ButtonName, "approve">;
export type FieldName = "note" | "confirm" | "action" | "bounds";
export type Fields = Partial<Record<FieldName, string>>;

/** A dialog but for its metadata. */
export type Dialog = Omit<ModalView, "private_metadata" | "callback_id">;

const INPUT_LENGTH = 3000;
const MOST_EFFECTS = 20;

export const GRANT_CHOICES: Record<string, { title: string; bounds: GrantBounds }> = {
  minutes: { title: "For 30 minutes", bounds: { seconds: 1800 } },
  uses: { title: "10 times, within a day", bounds: { uses: 10, seconds: 86_400 } },
  session: { title: "For this agent session, within a day", bounds: { session: true, seconds: 86_400 } },
};

/** An answer that the person can correct in the dialog. */
export class FieldError extends Error {
  readonly field: FieldName;

  constructor(field: FieldName, message: string) {
    super(message);
    this.field = field;
  }
}

function dialog(title: string, submit: string | undefined, post: Post, inputs: KnownBlock[] = []): Dialog {
  return {
    type: "modal",
    title: label(title),
    submit: submit ? label(submit) : undefined,
    close: label("Close"),
    blocks: [...blocksOf(post), ...inputs],
  };
}

function textInput(name: FieldName, title: string, element: Partial<PlainTextInput> = {}): KnownBlock {
  return {
    type: "input",
    block_id: name,
    optional: name === "note",
    label: label(title),
    element: { type: "plain_text_input", action_id: name, ...element },
  };
}

const NOTE = textInput("note", "Note for the agent", { multiline: true, max_length: 2000 });

export function messageDialog(post: Post): Dialog {
  return dialog("Holdpoint", undefined, post);
}

/** Shows everything, and asks for the target's name where the request needs it. */
function approvalDialog(request: RequestDetail, title: string, more: Post, inputs: KnownBlock[]): Dialog {
  if (placeFor(request) === "elsewhere") return messageDialog([reviewAdvice(request)]);
  const post = [
    ...riskLines(request, MOST_EFFECTS),
    { code: wholeAction(request.action) },
    ...fileLines(request),
    ...originLines(request),
  ];
  if (!request.confirm) return dialog(title, "Approve", [...post, ...more], [...inputs, NOTE]);
  const asking: Post = [[{ strong: "To approve, type the name of its target:" }], { code: visible(request.confirm) }];
  const confirm = textInput("confirm", "Target", { max_length: 1000 });
  return dialog(title, "Approve", [...post, ...more, ...asking], [confirm, ...inputs, NOTE]);
}

export function reviewDialog(request: RequestDetail): Dialog {
  return approvalDialog(request, "Review", [], []);
}

export function grantDialog(request: RequestDetail, { agent, covers }: GrantTerms): Dialog {
  if (covers.length > MOST_EFFECTS) {
    return messageDialog(say("This grant covers too many effects for Slack to show. Use holdpoint review."));
  }
  const options = Object.entries(GRANT_CHOICES)
    .filter(([, { bounds }]) => !bounds.session || request.session)
    .map(([value, { title }]) => ({ value, text: label(title) }));
  const element = { type: "radio_buttons", action_id: "bounds", options } as const;
  const terms: Post = [
    [{ strong: "Without asking again," }, " ", quoted(agent), " may then do this:"],
    ...covers.map((effect) => ["• ", ...effectSpans(effect)]),
  ];
  const bounds = { type: "input", block_id: "bounds", label: label("How long"), element } as const;
  return approvalDialog(request, "Allow for a while", terms, [bounds]);
}

export function rejectDialog(request: RequestDetail): Dialog {
  return dialog("Reject", "Reject", [...riskLines(request, 1), ...originLines(request)], [NOTE]);
}

const TEXT_FIELDS = { shell: "command", sql: "statement", intent: "text" } as const;

function editableText(action: Action): string {
  const isText = action.kind === "shell" || action.kind === "sql" || action.kind === "intent";
  return isText ? describeAction(action) : withExactNumbers(JSON.stringify(action, null, 2));
}

function editedAction(action: Action, text: string): Action {
  if (action.kind !== "shell" && action.kind !== "sql" && action.kind !== "intent") {
    return parseMessage(actionSchema, text, "action");
  }
  return validate(actionSchema, { ...action, [TEXT_FIELDS[action.kind]]: text }, "action");
}

/** An edit starts from the exact text, so one that Slack must not or cannot hold is edited elsewhere. */
function whyNotEditable(action: Action): string | undefined {
  const text = editableText(action);
  if (canonicalJson(redactAction(action)) !== canonicalJson(action)) return "holds a secret";
  if (visible(text) !== text) return "holds invisible characters";
  return text.length > INPUT_LENGTH ? "is too long" : undefined;
}

export function editDialog({ action }: RequestDetail): Dialog {
  const why = whyNotEditable(action);
  if (why) return messageDialog(say(`This action ${why}, so Slack cannot edit it. Use holdpoint review.`));
  const input = textInput("action", "Action", { multiline: true, initial_value: editableText(action) });
  return dialog("Edit", "Save", say("Your version is judged afresh, and earlier votes lapse."), [input, NOTE]);
}

function modification({ action }: RequestDetail, text = ""): Action {
  if (text.trim() === editableText(action).trim()) throw new FieldError("action", "Nothing has changed.");
  try {
    return editedAction(action, text);
  } catch (error) {
    throw error instanceof HoldpointError ? new FieldError("action", error.message) : error;
  }
}

/** What a submitted dialog asks for. */
export function ballotOf(name: DialogName, request: RequestDetail, fields: Fields): Ballot {
  const note = fields.note?.trim() || undefined;
  if (name === "reject") return { choice: "reject", note };
  if (name === "edit") return { choice: "modify", note, action: modification(request, fields.action) };
  const confirm = fields.confirm?.trim();
  if (confirm !== undefined && request.confirm && confirm !== request.confirm) {
    throw new FieldError("confirm", "That is not the target. Type it exactly as it is shown above.");
  }
  const grant = name === "grant" ? GRANT_CHOICES[fields.bounds ?? ""]?.bounds : undefined;
  if (name === "grant" && !grant) throw new FieldError("bounds", "Choose how long.");
  return { choice: "approve", note, confirm, grant };
}
