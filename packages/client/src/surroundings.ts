import { homedir } from "node:os";
import type { ClassifierSettings } from "#effects";
import { findWorkspace, gatherFacts } from "#facts";
import type { Context, Proposal } from "#protocol";

/** Fills in what this process can see and the caller left out: where it is, and the facts that bear on the action. */
export async function withSurroundings(proposal: Proposal, settings: ClassifierSettings): Promise<Proposal> {
  if (proposal.execute) return proposal;
  const given = proposal.context ?? {};
  const cwd = given.cwd ?? given.workspace ?? process.cwd();
  const workspace = given.workspace ?? (await findWorkspace(cwd));
  const context: Context = { ...given, workspace, cwd, home: given.home ?? homedir() };
  return { ...proposal, context, facts: proposal.facts ?? (await gatherFacts(proposal.action, context, settings)) };
}
