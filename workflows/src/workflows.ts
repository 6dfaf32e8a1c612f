import {
  condition,
  continueAsNew,
  defineSignal,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import { type Activities, type ApprovalRequest, CHANGED_SIGNAL, VOTE_SIGNAL } from "./contract.ts";

const { acceptVote, review } = proxyLocalActivities<Activities>({
  startToCloseTimeout: "20 seconds",
  retry: { maximumInterval: "5 seconds" },
});

/**
 * Sees one request through: wakes for each vote, reminder, escalation and the deadline, until it has ended.
 * Anyone who reaches Temporal can signal, so the workflow keeps time and order, and decides nothing.
 * A change that alters the commands issued here needs `patched`; the saved histories tell.
 */
export async function approval(request: ApprovalRequest): Promise<void> {
  const votes: unknown[] = [];
  let changed = false;
  setHandler(defineSignal<[unknown]>(VOTE_SIGNAL), (vote) => void votes.push(vote));
  setHandler(defineSignal(CHANGED_SIGNAL), () => {
    changed = true;
  });
  const hasNews = (): boolean => changed || votes.length > 0;

  for (;;) {
    changed = false;
    const vote = votes.shift();
    const accepted = vote !== undefined && (await acceptVote(request, vote));
    const { waitMs } = await review(request, accepted ? vote : undefined);
    if (hasNews()) continue;
    if (waitMs === undefined) return;
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof approval>(request);
    await condition(hasNews, Math.max(waitMs, 1));
  }
}
