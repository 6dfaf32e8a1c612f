import {
  answersQueue,
  type ProposalRecord,
  parcel,
  recordKey,
  refOf,
  type ServiceContext,
  type Signed,
  type Store,
  type Vote,
  voteStatement,
} from "#bus";
import { newEvent } from "#protocol";
import type { Activities, ApprovalRequest } from "#workflows";

export function createActivities({ bus, keyring }: ServiceContext, records: Store<ProposalRecord>): Activities {
  const faultOf = (request: ApprovalRequest, signal: unknown): string | undefined => {
    const vote = keyring.verify(voteStatement, signal);
    if (!vote) return "It has no valid signature.";
    const matches = vote.agent === request.agent && vote.id === request.id && vote.digest === request.digest;
    if (!matches) return "It is a vote on another request.";
    return vote.time > request.deadline ? "It was cast after the deadline." : undefined;
  };

  return {
    async acceptVote(request, signal): Promise<boolean> {
      const why = faultOf(request, signal);
      if (why === undefined) return true;
      const about = { agent: request.agent, proposalId: request.id };
      await bus.record(newEvent({ type: "vote_refused", data: { why } }, about));
      return false;
    },
    isPending: async (request) => (await records.get(recordKey(request)))?.state === "pending",
    conclude: (request, vote) =>
      bus.send(parcel(answersQueue, { ...refOf(request), vote: (vote ?? undefined) as Signed<Vote> | undefined })),
  };
}
