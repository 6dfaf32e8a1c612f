import { condition, continueAsNew, defineQuery, setHandler, upsertMemo, workflowInfo } from "@temporalio/workflow";
import { type ApprovalRequest, type Progress, STANDING_QUERY, type Standing } from "./contract.ts";
import { activities, openInbox } from "./inbox.ts";
import { finishVersion1 } from "./version-1.ts";

const { open, acceptVote, review, refresh, remind, escalate, expire } = activities;

/**
 * Sees one request through: opens it, reminds, escalates through each tier, and closes or expires. It returns the
 * state in which the request was left.
 *
 * Anyone who reaches Temporal can signal, so the workflow keeps time and order, and the policy service verifies every
 * vote and deadline. A change to the commands issued here needs a new version; the saved histories tell.
 */
export async function approval(request: ApprovalRequest): Promise<string | undefined> {
  const inbox = openInbox();
  if (request.version === 1) return finishVersion1(request, inbox);
  let progress: Progress = {};
  setHandler(defineQuery<Standing | undefined>(STANDING_QUERY), () => progress.standing);

  progress = await open(request);
  for (;;) {
    const { standing, next, waitMs = 0 } = progress;
    if (standing) upsertMemo({ ...standing, agent: request.agent, next: next ?? null });

    if (inbox.hasNews()) progress = await answer(request, inbox.take());
    else if (!next) return standing?.state;
    else if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof approval>(request);
    else if (await condition(inbox.hasNews, Math.max(waitMs, 1), { summary: next }))
      progress = await answer(request, inbox.take());
    else if (next === "reminder") progress = await remind(request);
    else if (next === "escalation") progress = await escalate(request);
    else progress = await expire(request);
  }
}

/** A signal is a vote, or else news that the request was cancelled, stopped or revised. */
async function answer(request: ApprovalRequest, vote: unknown): Promise<Progress> {
  return vote !== undefined && (await acceptVote(request, vote)) ? review(request, vote) : refresh(request);
}
