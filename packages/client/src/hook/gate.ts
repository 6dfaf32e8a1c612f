import { homedir } from "node:os";
import { findWorkspace } from "#facts";
import type { Action, Context, Effect, Proposal, Status } from "#protocol";
import { workspaceRefusal } from "#rules";
import type { Holdpoint } from "../client.ts";
import type { Judge } from "../local/judge.ts";
import { explainFailure, explainRefusal, isUnasked, mayRun, reasonsOf } from "../refusal.ts";
import { withSurroundings } from "../surroundings.ts";
import { asOneAction } from "./actions.ts";
import type { Answer, Call } from "./host.ts";

const MOST_FOLDERS = 32;

interface Terms {
  /** The host's added, plan and memory folders. */
  folders: string[];
  waitSeconds: number;
  canAsk: boolean;
  autoApprove: boolean;
  signal?: AbortSignal;
}

async function contextOf({ cwd, project }: Call, more: string[]): Promise<Context> {
  const home = homedir();
  const folders = [...new Set(more)].filter((folder) => !workspaceRefusal(folder, home)).slice(0, MOST_FOLDERS);
  return { workspace: await findWorkspace(project), cwd, home, folders };
}

async function proposalFor(call: Call, action: Action, folders: string[]): Promise<Proposal> {
  return {
    action,
    context: await contextOf(call, folders),
    session: call.session,
    facts: call.isRemote ? {} : undefined,
    reason: call.needsPerson,
    approval_required: call.needsPerson !== undefined || undefined,
  };
}

/** Project code is allowed unseen, which is no ground for skipping the host's own prompt. */
function isUnderstood({ kind, scope }: Effect): boolean {
  return scope !== "unknown" && kind !== "shell.run" && !kind.endsWith(".opaque");
}

function answerFor(status: Status, { canAsk, autoApprove }: Terms): Answer {
  if (canAsk && isUnasked(status)) return { say: "ask", reason: `Holdpoint: ${reasonsOf(status)}` };
  if (!mayRun(status)) return { say: "deny", reason: explainRefusal(status) };
  const { state, effects, observed } = status;
  const isSure =
    state === "approved" || (effects.every(isUnderstood) && !observed?.some(({ verdict }) => verdict !== "allow"));
  return autoApprove && isSure
    ? { say: "allow", reason: "Holdpoint understands this, and it is allowed." }
    : { say: "pass" };
}

/** Decides on one tool call. A request that is still pending stays open. `id` is the proposal to report on, if it runs. */
export async function gateCall(
  client: Holdpoint,
  call: Call,
  actions: Action[],
  terms: Terms,
): Promise<{ answer: Answer; id?: string }> {
  const action = asOneAction(actions);
  if (!action) return { answer: { say: "pass" } };
  const { folders, waitSeconds, signal } = terms;
  const deadline = Date.now() + waitSeconds * 1000;
  const first = await client.propose(await proposalFor(call, action, folders));
  const wait = Math.max(deadline - Date.now(), 0) / 1000;
  const status = first.state === "pending" ? await client.status(first.id, { wait, signal }) : first;
  const answer = answerFor(status, terms);
  return { answer, id: answer.say === "deny" ? undefined : status.id };
}

/** An opinion on a call that will not run. Nobody is asked, no approval is used and nothing is recorded. */
export async function reviewCall(judge: Judge, call: Call, actions: Action[], folders: string[]): Promise<Answer> {
  const action = asOneAction(actions);
  if (!action) return { say: "pass" };
  const { verdict } = judge.rule(
    await withSurroundings(await proposalFor(call, action, folders), judge.settings),
  ).ruling;
  if (verdict === "allow") return { say: "pass" };
  return {
    say: "deny",
    reason: `Holdpoint would ${verdict === "ask" ? "need a person's approval for" : "block"} this.`,
  };
}

export function denial(error: unknown): Answer {
  return { say: "deny", reason: explainFailure(error) };
}
