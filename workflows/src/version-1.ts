import { condition, continueAsNew, workflowInfo } from "@temporalio/workflow";
import { type ApprovalRequest, WORKFLOW_VERSION } from "./contract.ts";
import { activities, type Inbox } from "./inbox.ts";

/** Finishes a request that the first release opened. It must issue the commands that their histories hold. */
export async function finishVersion1(request: ApprovalRequest, inbox: Inbox): Promise<undefined> {
  for (;;) {
    const vote = inbox.take();
    const accepted = vote !== undefined && (await activities.acceptVote(request, vote));
    const { waitMs } = await activities.review(request, accepted ? vote : undefined);
    if (inbox.hasNews()) continue;
    if (waitMs === undefined) return;
    if (workflowInfo().continueAsNewSuggested) await continueAsNew({ ...request, version: WORKFLOW_VERSION });
    await condition(inbox.hasNews, Math.max(waitMs, 1));
  }
}
