import { agentsBucket, LivePolicy, Mirror, Proposals, type ServiceContext } from "#bus";
import { serveAdmission } from "./admission.ts";
import { serveAgentRequests } from "./agent-requests.ts";
import { orderWorkflows, serveAnswers } from "./approval.ts";
import { serveStops } from "./controls/emergency.ts";
import { addGates } from "./controls/gates.ts";
import { Memory } from "./controls/memory.ts";
import type { Dependencies } from "./dependencies.ts";
import { issueGrants, serveExecutors } from "./execution.ts";
import { Ledger } from "./ledger.ts";
import { publishPolicy } from "./policy-file.ts";
import { serveWatchdog } from "./watchdog.ts";

/** Decides each proposal, and keeps its record from then until it ends. */
export async function start(context: ServiceContext): Promise<void> {
  const { bus, keyring } = context;
  await publishPolicy(context);
  const proposals = await Proposals.open(bus, keyring);
  const policy = await LivePolicy.open(bus);
  const dependencies: Dependencies = {
    ...context,
    proposals,
    ledger: await Ledger.open(bus, proposals.vault),
    policy,
    memory: await Memory.open(bus, policy),
    agents: await Mirror.open(bus, agentsBucket),
  };
  for (const reaction of [orderWorkflows, issueGrants(dependencies)]) dependencies.ledger.react(reaction);
  await addGates(dependencies);
  for (const serve of [serveAnswers, serveExecutors, serveAgentRequests, serveStops]) await serve(dependencies);
  await serveAdmission(dependencies, await serveWatchdog(dependencies));
}
