import { approvalOrdersQueue, consume, parcel, refOf, reviewsQueue, settlementsQueue } from "#bus";
import { isFinal } from "#protocol";
import { answerEditPreviews, mentionEdit } from "./approval/edit.ts";
import { notice } from "./approval/notice.ts";
import { review } from "./approval/review.ts";
import { settle } from "./approval/settle.ts";
import { answerGrantPreviews } from "./approval/standing-grants.ts";
import type { Dependencies } from "./dependencies.ts";
import type { Reaction } from "./step.ts";

export { hold } from "./approval/hold.ts";
export { expire } from "./approval/outcomes.ts";

/** Whatever ends a wait, the workflow, the people who were asked and the proposals that joined it all hear. */
export const orderWorkflows: Reaction = (before, record) => {
  const { approval, state } = record;
  if (!approval || !(before === "pending" || isFinal(state))) return {};
  const parcels = [parcel(settlementsQueue, refOf(record))];
  if (approval.joined) return { parcels };
  if (state === "approved" || isFinal(state)) parcels.push(notice(record, "ended"));
  // A workflow knows of the endings that it brought about.
  const fromOutside = before === "pending" && (state === "cancelled" || state === "blocked");
  if (fromOutside) parcels.push(parcel(approvalOrdersQueue, { ...refOf(record), type: "close" }));
  return { parcels };
};

export async function serveAnswers(dependencies: Dependencies): Promise<void> {
  dependencies.ledger.gate(mentionEdit);
  answerEditPreviews(dependencies);
  answerGrantPreviews(dependencies);
  await consume(dependencies.bus, settlementsQueue, (message, input) => settle(dependencies, message, input));
  await consume(dependencies.bus, reviewsQueue, (message, input) => review(dependencies, message, input));
}
