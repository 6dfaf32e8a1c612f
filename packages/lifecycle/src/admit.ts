import { isoTime } from "#protocol";
import type { Halt } from "#rules";
import { holdAlone } from "./approval/hold.ts";
import { block, isBlocked } from "./block.ts";
import { dispatch } from "./dispatch.ts";
import { type Draft, withDetail } from "./draft.ts";
import { termsOf } from "./elevation/proposal.ts";
import type { InputOf } from "./input.ts";
import { adopt, judgeDetail, withFacts } from "./judge.ts";
import { countVisit, spend } from "./limits.ts";
import { proposedEvent } from "./proposed-event.ts";
import { factsOf, type ProposalDetail, type ProposalRecord } from "./record.ts";
import { need, type World } from "./world.ts";

const TOO_LATE: Halt = {
  rule: "timeout",
  message: "Its decision could not be stored while its agent waited.",
  next: "Nothing ran. Propose it again with a new id.",
};

/** A proposal's first step. */
export function admit(input: InputOf<"admit">, world: World): Draft {
  const { agent, id, digest, receivedAt } = input.classified;
  const detail = currentDetail(input, world);
  const judgement = judgeDetail(world, agent, detail, input.isLate ? { halt: TOO_LATE } : {});
  const proposed = proposedEvent(detail, digest);
  const { session, traceparent, execute = false } = detail.proposal;
  const record: ProposalRecord = {
    agent,
    id,
    session,
    traceId: traceparent?.split("-")[1] ?? input.traceId,
    digest,
    execute,
    // The state and the ruling are only starting points: every path below sets both.
    state: "pending",
    ruling: judgement.ruling,
    createdAt: isoTime(receivedAt),
    changedAt: isoTime(world.now),
    summary: proposed.data.summary,
    policyHash: world.policy.hash,
    detail: input.classified.detail,
    undoes: detail.undoes?.id,
    elevates: detail.elevates && termsOf(detail.elevates),
  };
  const first: Draft = { world, record, detail, events: [proposed], commands: [] };
  const draft = detail === input.detail ? first : withDetail(first, detail);
  if (judgement.question.halt) return block(draft, judgement);
  const { verdict } = judgement.ruling;
  // It is not the agent's doing, so it counts toward none of the agent's limits.
  if (record.elevates)
    return verdict === "block" ? block(draft, judgement) : holdAlone(adopt(draft, judgement), judgement);
  if (verdict === "block") return countVisit(block(draft, judgement));
  const visited = countVisit(adopt(draft, judgement));
  // Nobody is asked about an action that a limit would block anyway.
  const looked = verdict === "ask" && !isBlocked(visited) ? spend(visited, "look", undefined) : visited;
  return isBlocked(looked) ? looked : dispatch(looked, judgement);
}

/** One policy makes the whole decision: where it changed after the classifier's turn, the action is classified again. */
function currentDetail({ classified, detail, isLate }: InputOf<"admit">, world: World): ProposalDetail {
  if (isLate || detail.undoes || detail.elevates || classified.policyHash === world.policy.hash) return detail;
  const { proposal, context } = detail;
  // The new policy's commands may need facts that the old one's did not.
  const facts = proposal.execute ? need(world, "facts", { action: proposal.action, context }) : factsOf(detail);
  return withFacts(world, classified.agent, detail, facts);
}
