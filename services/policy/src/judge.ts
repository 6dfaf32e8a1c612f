import type { ProposalDetail } from "#bus";
import { type Redactor, redactorFor } from "#effects";
import { type Ruling, stricter } from "#protocol";
import { decide, type Policy, type Question } from "#rules";
import type { Dependencies } from "./dependencies.ts";

/** A ruling, unredacted, with what it was made from. */
export interface Judgement {
  policy: Policy;
  question: Question;
  ruling: Ruling;
  /** For any text that is taken from these. */
  hide: Redactor;
}

/** Decides on a proposal as things stand now. It uses up no limit, so it may be asked again about the same one. */
export async function judge(
  dependencies: Dependencies,
  agent: string,
  detail: ProposalDetail,
  more: Partial<Question> = {},
): Promise<Judgement> {
  const policy = dependencies.policy.current;
  const asked: Question = { agent, ...detail, now: new Date(), ...more };
  const question = { ...asked, ...(await dependencies.memory.recall(asked)) };
  const claimed = { policy, question, ruling: decide(policy, question), hide: redactorFor(detail.secrets) };
  const workspace = dependencies.agents.get(agent)?.workspace;
  if (!workspace || workspace === question.context.workspace) return claimed;
  // Patterns start from the workspace, so naming a folder inside the registered one must not slip past them.
  const fromRoot = { ...question, context: { ...question.context, workspace } };
  const ruling = decide(policy, fromRoot);
  return stricter(claimed.ruling.verdict, ruling.verdict) === claimed.ruling.verdict
    ? claimed
    : { ...claimed, question: fromRoot, ruling };
}
