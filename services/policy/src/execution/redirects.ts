import { eventSubject, factsOf } from "#bus";
import { classify, redactClause, secretsIn } from "#effects";
import { type ActionOf, newEvent, type ProposalRef } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { judge } from "../judge.ts";

/** Judges the next request of a redirect as if the agent had proposed it. An approval covered only the first. */
export async function judgeRedirect(
  dependencies: Dependencies,
  { action, ...ref }: ProposalRef & { action: ActionOf<"http"> },
): Promise<{ objection?: string }> {
  const { bus, proposals, policy, stateDir } = dependencies;
  const record = await proposals.get(ref);
  const first = await proposals.vault.open(record.detail);
  const { proposal, context, secrets = [] } = first;
  const effects = classify(action, context, factsOf(first), policy.classifierSettings(ref.agent, stateDir));
  const known = [...secrets, ...(secretsIn(action) ?? [])];
  const detail = { proposal: { ...proposal, action }, context, effects, secrets: known };
  const { ruling, hide } = await judge(dependencies, ref.agent, detail);
  const { verdict, reasons } = ruling;
  await bus.record(
    newEvent({ type: "redirected", data: { url: redactClause(action.url, hide), verdict } }, eventSubject(record)),
  );
  if (verdict === "allow") return {};
  const why = redactClause(reasons.map(({ message }) => message).join(" "), hide);
  return { objection: verdict === "ask" ? `${why} Propose that request by itself.` : why };
}
