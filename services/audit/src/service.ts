import {
  answerAtLength,
  auditCall,
  type Bus,
  chainBucket,
  eventsQueue,
  lastUsesCall,
  metrics,
  recordedControlsCall,
  recordedProposalsCall,
  remnantsCall,
  type ServiceContext,
  serverRun,
  streamOf,
  verifiedBucket,
} from "#bus";
import { HoldpointError, isoTime } from "#protocol";
import { watchForAnomalies } from "./anomalies/watch.ts";
import { ChainWriter } from "./chain/writer.ts";
import { Database, isRefusal, Unreachable } from "./clickhouse/database.ts";
import { migrate } from "./clickhouse/migrations.ts";
import { compareChain } from "./comparison/chain-end.ts";
import { recordedControls, recordedProposals, remnants } from "./comparison/recorded.ts";
import { takeEvents } from "./intake.ts";
import { answer, type Live, type Sources } from "./questions/answer.ts";
import { lastUses } from "./questions/last-uses.ts";
import { untilDone } from "./schedule.ts";
import { keepUp, readUpkeep } from "./upkeep.ts";

export { readJournal } from "./chain/checkpoints.ts";
export { verifyExport } from "./chain/verify-export.ts";
export { noteRestore } from "./comparison/restore-note.ts";
export { answerOffline } from "./offline.ts";

/** The overview may lag by a moment. Other answers wait for what is on its way, so people find what they just did. */
const MAY_LAG = new Set(["verdicts", "waits", "busiest", "chain"]);

/** Writes every event into ClickHouse as a hash chain, and answers questions about it. */
export async function start(context: ServiceContext): Promise<void> {
  const { bus, keyring, env, stateDir, secrets } = context;
  const open = async (purpose: "reading" | "writing"): Promise<Database> => {
    const database = await Database.open(env, stateDir, purpose);
    bus.lifetime.onClose(() => database.close());
    return database;
  };
  const upkeep = readUpkeep(env);
  const database = await open("writing");
  const writer = new ChainWriter(database, await bus.store(chainBucket), keyring, await open("writing"));
  const prepared = oncePerServerRun(bus, () => prepare(context, database, writer));
  // A ClickHouse that is down is waited for. One that refuses will not mend itself.
  await prepared().catch((error: unknown) => {
    if (!(error instanceof Unreachable)) throw error;
    bus.serving = false;
  });
  bus.lifetime.track(untilDone(bus, prepared).then((done) => done && keepUp(context, upkeep, database, writer)));
  const catchUp = await takeEvents(bus, (entries, onInsert) =>
    prepared().then(() => writer.append(entries, { onInsert })),
  );

  const [quick, bulk] = [await open("reading"), await open("reading")];
  const sources: Sources = { quick, bulk, keyring, keys: secrets.keys, stateDir, live: await liveView(bus, writer) };
  answerAtLength(bus, auditCall, async function* ({ name, params, viewsOnly }) {
    await prepared();
    if (!MAY_LAG.has(name)) await catchUp();
    yield* answer({ ...sources, viewsOnly }, name, params);
  });
  bus.answer(recordedControlsCall, async ({ since }) => {
    await prepared();
    if (!(await catchUp())) throw new HoldpointError("unavailable", "Events are still on their way to ClickHouse.");
    return recordedControls(quick, since);
  });
  bus.answer(recordedProposalsCall, (page) => recordedProposals(quick, page));
  bus.answer(remnantsCall, (refs) => remnants(quick, refs));
  bus.answer(lastUsesCall, async (agents) => {
    await prepared();
    await catchUp();
    return lastUses(bulk, agents);
  });
  await watchForAnomalies(bus, bulk);
  if (upkeep.HOLDPOINT_OTLP_URL) {
    const { exportToCollector } = await import("./otlp/exporter.ts");
    await exportToCollector(bus, await open("reading"), writer, upkeep.HOLDPOINT_OTLP_URL);
  }
}

/** Does the work again after NATS has restarted, since it may have lost data. */
function oncePerServerRun(bus: Bus, work: () => Promise<void>): () => Promise<void> {
  let run = { server: serverRun(bus) };
  return () => {
    const server = serverRun(bus) ?? run.server;
    if (server !== run.server) run = { server };
    return bus.once(run, work);
  };
}

async function prepare(context: ServiceContext, database: Database, writer: ChainWriter): Promise<void> {
  await migrate(database).catch((error: unknown) => {
    if (!isRefusal(error)) throw error;
    const next = "Check HOLDPOINT_CLICKHOUSE_USER, its password and its grants.";
    throw new HoldpointError("unavailable", `Cannot prepare the tables in ClickHouse: ${error.message} ${next}`);
  });
  await compareChain(context, database, writer);
}

async function liveView(bus: Bus, writer: ChainWriter): Promise<Live> {
  const verified = await bus.store(verifiedBucket);
  metrics.chainBroken.set(Number((await verified.get("last"))?.ok === false));
  return {
    head: async () => (await writer.settle()).signed,
    state: async () => ({
      backlog: (await bus.manager.streams.info(streamOf(eventsQueue))).state.messages,
      verified: await verified.get("last"),
    }),
    async verified(verification): Promise<void> {
      metrics.chainBroken.set(Number(!verification.ok));
      await verified.put("last", { ...verification, time: isoTime() });
    },
  };
}
