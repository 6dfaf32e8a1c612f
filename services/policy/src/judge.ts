import type { ProposalDetail } from "#bus";
import { classify, type Redactor, redactorFor, secretsIn } from "#effects";
import { type Facts, type Ruling, stricter } from "#protocol";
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

/** A proposal classified anew with these facts, under the policy now in force. Nothing measured carries over. */
export function withFacts(
  { policy, stateDir }: Dependencies,
  agent: string,
  before: ProposalDetail,
  facts: Facts,
): ProposalDetail {
  const { proposal, context } = before;
  // The classifier may guard a state folder that this replica does not know.
  const tampering = before.effects.filter(({ kind }) => kind === "guard.tamper");
  const effects = [
    ...classify(proposal.action, context, facts, policy.classifierSettings(agent, stateDir)),
    ...tampering,
  ];
  const kept = proposal.execute ? { proposal, facts } : { proposal: { ...proposal, facts } };
  return { ...kept, context, effects, secrets: secretsIn(proposal.action, facts) };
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
