import {
  answerAtLength,
  auditCall,
  type Bus,
  chainBucket,
  eventsQueue,
  metrics,
  type ServiceContext,
  streamOf,
  verifiedBucket,
} from "#bus";
import { HoldpointError, isoTime, newEvent } from "#protocol";
import { watchForAnomalies } from "./anomalies/watch.ts";
import { ChainWriter } from "./chain/writer.ts";
import { Database, isRefusal, Unreachable } from "./clickhouse/database.ts";
import { migrate } from "./clickhouse/migrations.ts";
import { takeEvents } from "./intake.ts";
import { answer, type Live, type Sources } from "./questions/answer.ts";
import { untilDone } from "./schedule.ts";
import { keepUp, readUpkeep } from "./upkeep.ts";

export { verifyExport } from "./chain/verify-export.ts";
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
  const prepared = (): Promise<void> => bus.once(database, () => prepare(bus, database, writer));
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
  await watchForAnomalies(bus, bulk);
  if (upkeep.HOLDPOINT_OTLP_URL) {
    const { exportToCollector } = await import("./otlp/exporter.ts");
    await exportToCollector(bus, await open("reading"), writer, upkeep.HOLDPOINT_OTLP_URL);
  }
}

async function prepare(bus: Bus, database: Database, writer: ChainWriter): Promise<void> {
  await migrate(database).catch((error: unknown) => {
    if (!isRefusal(error)) throw error;
    const next = "Check HOLDPOINT_CLICKHOUSE_USER, its password and its grants.";
    throw new HoldpointError("unavailable", `Cannot prepare the tables in ClickHouse: ${error.message} ${next}`);
  });
  await recover(bus, writer);
}

async function recover(bus: Bus, writer: ChainWriter): Promise<void> {
  const end = await writer.recover();
  if (!end) return;
  const message = `NATS had lost the end of the audit chain. It goes on from event ${end.seq}, the last signed one in ClickHouse. Verify it against a checkpoint of your own.`;
  await bus.record(
    newEvent({ type: "alert", data: { kind: "chain_recovered", message } }, {}, `recovered:${end.hash}`),
  );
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
