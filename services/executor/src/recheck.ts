import { bindingOf, classify } from "#effects";
import { factsOf, type ProposalRecord, type RunPermit, restsOnApproval } from "#lifecycle";
import type { Facts } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import { lookAt } from "./facts.ts";

export interface Rechecked {
  /** The facts as they are now, where they are not those that were approved. */
  changed?: Facts;
  /** The content of the files that were checked, by path. */
  pinned?: Map<string, Buffer>;
}

/** Looks again at the files and the place of an action that is about to run on someone's approval. */
export async function recheck(
  dependencies: Dependencies,
  permit: RunPermit,
  record: ProposalRecord,
): Promise<Rechecked> {
  const { agent, task } = permit;
  if (task !== "run" || record.undoes || !restsOnApproval(record)) return {};
  const detail = await dependencies.proposals.vault.open(record.detail);
  const { proposal, context } = detail;
  const { action } = proposal;
  const pinned = new Map<string, Buffer>();
  const facts = await lookAt(dependencies, { agent, action, context }, (path, content) => pinned.set(path, content));
  const settings = dependencies.policy.classifierSettings(agent, dependencies.stateDir);
  const binding = (given: Facts): string | undefined => bindingOf(classify(action, context, given, settings));
  const isSame = facts.failure === undefined && binding(facts) === binding(factsOf(detail));
  return isSame ? { pinned } : { changed: facts };
}
