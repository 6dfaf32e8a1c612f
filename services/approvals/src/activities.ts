import { reviewsQueue, type ServiceContext, type Signed, voteStatement } from "#bus";
import { refOf, type Vote } from "#lifecycle";
import { newEvent, proposalRefSchema } from "#protocol";
import type { Activities } from "#workflows";

/** Anyone who reaches Temporal can start a workflow, and a malformed name would be retried for ever. */
function isNamed(request: unknown): boolean {
  return proposalRefSchema.safeParse(request).success;
}

export function createActivities({ bus, keyring }: ServiceContext): Activities {
  const review: Activities["review"] = async (request, vote) =>
    isNamed(request)
      ? bus.ask(reviewsQueue, { ...refOf(request), vote: (vote ?? undefined) as Signed<Vote> | undefined })
      : {};
  return {
    open: review,
    review,
    refresh: review,
    remind: review,
    escalate: review,
    expire: review,
    async acceptVote(request, signal): Promise<boolean> {
      if (!isNamed(request)) return false;
      const { agent, id } = request;
      const vote = keyring.verify(voteStatement, signal);
      if (vote?.agent === agent && vote.id === id) return true;
      const why = vote ? "It is a vote on another request." : "It has no valid signature.";
      await bus.record(newEvent({ type: "vote_refused", data: { why } }, { agent, proposalId: id }));
      return false;
    },
  };
}
