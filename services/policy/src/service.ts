import {
  accountsBucket,
  agentsBucket,
  elevationsBucket,
  LivePolicy,
  Mirror,
  Proposals,
  peopleBucket,
  type ServiceContext,
  Stops,
  slotsBucket,
  standingGrantsBucket,
  tightenedBucket,
} from "#bus";
import { Accounts } from "./accounts.ts";
import { serveAdmission } from "./admission.ts";
import { serveAgentRequests } from "./agent-requests.ts";
import { serveApprovals } from "./approvals.ts";
import { Hold } from "./comparison/hold.ts";
import { watchStores } from "./comparison/watch.ts";
import type { Dependencies } from "./dependencies.ts";
import { watchElevations } from "./elevations.ts";
import { serveExecutors } from "./executors.ts";
import { Ledger } from "./ledger.ts";
import { publishPolicy } from "./policy-file.ts";
import { SharedValues } from "./shared-values.ts";
import { serveStops } from "./stops.ts";
import { serveWatchdog } from "./watchdog.ts";

export async function openDependencies(context: ServiceContext): Promise<Dependencies> {
  const { bus, keyring } = context;
  return {
    ...context,
    proposals: await Proposals.open(bus, keyring),
    policy: await LivePolicy.open(bus),
    stops: await Stops.open(bus),
    agents: await Mirror.open(bus, agentsBucket),
    people: await Mirror.open(bus, peopleBucket),
    grants: await Mirror.open(bus, standingGrantsBucket),
    elevations: await Mirror.open(bus, elevationsBucket),
    tightened: await Mirror.open(bus, tightenedBucket),
    accounts: new Accounts(await bus.store(accountsBucket)),
    slots: new SharedValues(await bus.store(slotsBucket)),
    alerts: new Map(),
  };
}

/** Runs the lifecycle against NATS: reads each input, gathers the world, reserves what a step needs and stores it. */
export async function start(context: ServiceContext): Promise<void> {
  await publishPolicy(context);
  const dependencies = await openDependencies(context);
  const hold = await Hold.open(context.bus);
  const ledger = await Ledger.open(dependencies, hold);
  watchStores(dependencies, ledger, hold);
  watchElevations(dependencies);
  for (const serve of [serveApprovals, serveExecutors, serveAgentRequests, serveStops])
    await serve(dependencies, ledger);
  await serveAdmission(dependencies, ledger, await serveWatchdog(dependencies, ledger));
}
