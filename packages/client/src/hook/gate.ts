import { homedir } from "node:os";
import { findWorkspace } from "#facts";
import type { Action, Context, Effect, Proposal, Status } from "#protocol";
import { workspaceRefusal } from "#rules";
import type { Holdpoint } from "../client.ts";
import type { Judge } from "../local/judge.ts";
import { explainFailure, explainRefusal, isUnasked, mayRun, reasonsOf } from "../refusal.ts";
import { withSurroundings } from "../surroundings.ts";
import type { Answer, Call } from "./host.ts";

const MOST_FOLDERS = 32;
/** The built-in rules' limits. They see one proposal at a time, and a patch is a proposal for each file. */
const BULK = { changed: 50, deleted: 20 };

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

function proposalsFor(call: Call, actions: Action[], context: Context): Proposal[] {
  const changes = actions.filter((action) => action.kind === "file" && action.op !== "read");
  const deleted = changes.filter((action) => "op" in action && action.op === "delete").length;
  const isBulk = changes.length > BULK.changed || deleted > BULK.deleted;
  const whole = `One of ${actions.length} parts of a call of ${call.tool}, which changes ${changes.length} files and deletes ${deleted} of them.`;
  return actions.map((action, index) => ({
    action,
    context,
    session: call.session,
    facts: call.isRemote ? {} : undefined,
    reason: call.needsPerson ?? (changes.length > 1 ? whole : undefined),
    approval_required: ((isBulk || call.needsPerson !== undefined) && index === 0) || undefined,
  }));
}

/** A call runs whole or not at all, so one refused part withdraws the others. Those still pending stay open. */
async function settle(
  client: Holdpoint,
  proposals: Proposal[],
  { waitSeconds, canAsk, signal }: Terms,
): Promise<Status[]> {
  const deadline = Date.now() + waitSeconds * 1000;
  const goesOn = (status: Status): boolean => mayRun(status) || (canAsk && isUnasked(status));
  const isHopeless = (status: Status): boolean => !goesOn(status) && status.state !== "pending";
  const statuses: Status[] = [];
  for (const proposal of proposals) if (!statuses.some(isHopeless)) statuses.push(await client.propose(proposal));
  for (const [index, { id, state }] of statuses.entries()) {
    if (state !== "pending" || statuses.some(isHopeless)) continue;
    statuses[index] = await client.status(id, { wait: Math.max(deadline - Date.now(), 0) / 1000, signal });
  }
  if (statuses.every(goesOn)) return statuses;
  const unused = statuses.filter(
    ({ state }) => state === "allowed" || (state === "pending" && statuses.some(isHopeless)),
  );
  await Promise.allSettled(unused.map(({ id }) => client.cancel(id)));
  return statuses;
}

/** Project code is allowed unseen, which is no ground for skipping the host's own prompt. */
function isUnderstood({ kind, scope }: Effect): boolean {
  return scope !== "unknown" && kind !== "shell.run" && !kind.endsWith(".opaque");
}

function answerFor(statuses: Status[], { canAsk, autoApprove }: Terms): Answer {
  const held = statuses.filter((status) => !mayRun(status));
  if (held.length === 0) {
    const isSure = ({ state, effects, observed }: Status): boolean =>
      state === "approved" || (effects.every(isUnderstood) && !observed?.some(({ verdict }) => verdict !== "allow"));
    const sure = autoApprove && statuses.length > 0 && statuses.every(isSure);
    return sure ? { say: "allow", reason: "Holdpoint understands this, and it is allowed." } : { say: "pass" };
  }
  const refused = held.filter((status) => !(canAsk && isUnasked(status)));
  const worst = refused.find(({ state }) => state !== "pending") ?? refused[0];
  if (worst) return { say: "deny", reason: explainRefusal(worst) };
  return { say: "ask", reason: `Holdpoint: ${held.slice(0, 5).map(reasonsOf).join(" ")}` };
}

/** Decides on one tool call. `ids` are the proposals to report on, if it goes on to run. */
export async function gateCall(
  client: Holdpoint,
  call: Call,
  actions: Action[],
  terms: Terms,
): Promise<{ answer: Answer; ids: string[] }> {
  const statuses = await settle(client, proposalsFor(call, actions, await contextOf(call, terms.folders)), terms);
  const answer = answerFor(statuses, terms);
  return { answer, ids: answer.say === "deny" ? [] : statuses.map(({ id }) => id) };
}

/** An opinion on a call that will not run. Nobody is asked, no approval is used and nothing is recorded. */
export async function reviewCall(judge: Judge, call: Call, actions: Action[], folders: string[]): Promise<Answer> {
  for (const proposal of proposalsFor(call, actions, await contextOf(call, folders))) {
    const { ruling } = judge.rule(await withSurroundings(proposal, judge.settings));
    const outcome = ruling.verdict === "ask" ? "need a person's approval for" : "block";
    if (ruling.verdict !== "allow") return { say: "deny", reason: `Holdpoint would ${outcome} this.` };
  }
  return { say: "pass" };
}

export function denial(error: unknown): Answer {
  return { say: "deny", reason: explainFailure(error) };
}
