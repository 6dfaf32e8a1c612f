import type { Command } from "commander";
import { commandLine } from "#client/run/options";
import {
  type Action,
  actionSchema,
  HoldpointError,
  type ListedRequest,
  parseMessage,
  type RequestSummary,
} from "#protocol";
import { EXIT, print, wantsJson } from "../output.ts";
import { AGENT_OPTION, addGrantCommands, boundsFrom, type GrantOptions, withGrantOptions } from "./approvals/grants.ts";
import { grouped, Inbox, type RequestName, withText } from "./approvals/inbox.ts";
import { agrees, onTerminal } from "./approvals/prompt.ts";
import {
  renderDetail,
  renderEditPreview,
  renderGrant,
  renderGroup,
  renderOutcome,
  SHORT_DIGEST,
} from "./approvals/render.ts";

const NOTE_OPTION = ["--note <text>", "a note for the agent"] as const;

interface AnswerOptions {
  note?: string;
  agent?: string;
}

export function addApprovalCommands(program: Command): void {
  program
    .command("pending")
    .description("list the requests that wait for an answer, or show one in full")
    .argument("[id]")
    .option("--agent <name>", "only this agent's")
    .action(pending);

  withGrantOptions(program.command("approve"))
    .description("approve a request; fails if the answer was not counted")
    .argument("<id>")
    .option(...NOTE_OPTION)
    .option(...AGENT_OPTION)
    .option("--digest <digest>", "count it only if the action is still the one with this digest")
    .action(approve);

  program
    .command("reject")
    .description("reject a request, or a group of like ones; fails if the answer was not counted")
    .argument("[id]")
    .option(...NOTE_OPTION)
    .option(...AGENT_OPTION)
    .option("--group <group>", "every request in this group, as `pending` names it")
    .action(reject);

  program
    .command("modify")
    .description("put another action in place of a request's; it is decided afresh")
    .argument("<id>")
    .argument("[text...]", "after --: the new command, statement or message")
    .option("--action <json>", "the whole new action, for any kind")
    .option("--preview", "show how it would be decided, and change nothing")
    .option(...NOTE_OPTION)
    .option(...AGENT_OPTION)
    .action(modify);

  addGrantCommands(program);
}

/** They are the reader's, who need not be the one to answer. */
const withoutBars = ({ bars: _bars, ...request }: ListedRequest): object => request;

async function pending(id: string | undefined, { agent }: AnswerOptions, command: Command): Promise<void> {
  const inbox = await Inbox.toRead();
  if (id !== undefined) {
    const request = await inbox.read({ id, agent });
    const changes = await inbox.changes(request);
    return print(command, { ...withoutBars(request), changes }, () => renderDetail(request, changes));
  }
  const requests = await inbox.list({ agent });
  print(
    command,
    requests.map(withoutBars),
    () => grouped(requests).map(renderGroup).join("\n\n") || "Nothing is waiting.",
  );
}

/** People copy the short form that `pending` prints. */
async function wholeDigest(inbox: Inbox, request: RequestName, given: string | undefined): Promise<string | undefined> {
  if (given === undefined || given.length < SHORT_DIGEST) return given;
  const { digest } = await inbox.read(request);
  return digest.startsWith(given) ? digest : given;
}

async function approve(
  id: string,
  options: AnswerOptions & GrantOptions & { digest?: string },
  command: Command,
): Promise<void> {
  const inbox = await Inbox.open();
  const request = { id, agent: options.agent };
  const digest = await wholeDigest(inbox, request, options.digest);
  const grant = await boundsFrom(options);
  if (grant && !wantsJson(command)) {
    console.log(renderGrant(await inbox.previewGrant(request, grant)));
    if (onTerminal() && !(await agrees("Approve it, and save this grant?"))) {
      throw new HoldpointError("conflict", "Nothing was approved or saved.");
    }
  }
  const outcome = await inbox.vote(request, { choice: "approve", note: options.note, digest, grant });
  print(command, outcome, () => renderOutcome(outcome));
  if (outcome.state === "blocked") process.exitCode = EXIT.block;
  else if (outcome.votes.at(-1)?.lapsed) process.exitCode = EXIT.failure;
}

async function reject(
  id: string | undefined,
  options: AnswerOptions & { group?: string },
  command: Command,
): Promise<void> {
  const { note, agent, group } = options;
  if ((id === undefined) === (group === undefined)) {
    throw new HoldpointError("invalid_request", "Name either one request's id, or a group with --group.");
  }
  const inbox = await Inbox.open();
  if (id !== undefined) {
    const outcome = await inbox.vote({ id, agent }, { choice: "reject", note });
    return print(command, outcome, () => renderOutcome(outcome));
  }
  const requests = await inbox.list({ agent, group });
  if (requests.length === 0) {
    throw new HoldpointError("not_found", `Nothing waits in the group ${group}. \`holdpoint pending\` lists groups.`);
  }
  // One that has ended meanwhile must not keep the others waiting.
  const results = await Promise.allSettled(requests.map((request) => inbox.vote(request, { choice: "reject", note })));
  const outcomes = results.flatMap((result): RequestSummary[] => (result.status === "fulfilled" ? [result.value] : []));
  const failure = results.find((result) => result.status === "rejected");
  if (!failure || !wantsJson(command)) print(command, outcomes, () => outcomes.map(renderOutcome).join("\n"));
  if (failure) throw failure.reason;
}

function editedAction(action: Action, text: string[], json: string | undefined): Action {
  if (json !== undefined && text.length === 0) return parseMessage(actionSchema, json, "action");
  const words = action.kind === "shell" ? commandLine(text) : text.join(" ");
  const edited = json === undefined && text.length > 0 && withText(action, words);
  if (edited) return edited;
  const how = "Give either the new command or statement after --, or, for any kind, the whole action with --action.";
  throw new HoldpointError("invalid_request", `This is a ${action.kind} action. ${how}`);
}

async function modify(
  id: string,
  text: string[],
  options: AnswerOptions & { action?: string; preview?: true },
  command: Command,
): Promise<void> {
  const inbox = await Inbox.open();
  const request = await inbox.read({ id, agent: options.agent });
  const action = editedAction(request.action, text, options.action);
  if (options.preview) {
    const preview = await inbox.previewEdit(request, action);
    return print(command, preview, () => renderEditPreview(preview));
  }
  const outcome = await inbox.vote(request, { choice: "modify", action, note: options.note, digest: request.digest });
  print(command, outcome, () => renderOutcome(outcome));
}
