import {
  answerAtLength,
  auditCall,
  type Bus,
  chainBucket,
  consume,
  eventsQueue,
  metrics,
  RetryLater,
  type ServiceContext,
  streamOf,
  verifiedBucket,
} from "#bus";
import { HoldpointError, newEvent } from "#protocol";
import { watchForAnomalies } from "./anomalies/watch.ts";
import { Batcher } from "./chain/batcher.ts";
import { type Entry, toEntry } from "./chain/row.ts";
import { ChainWriter } from "./chain/writer.ts";
import { Database, isRefusal } from "./clickhouse/database.ts";
import { migrate } from "./clickhouse/migrations.ts";
import { answer, type Live, type Sources } from "./questions/answer.ts";
import { pause } from "./schedule.ts";
import { keepUp } from "./upkeep.ts";

export { verifyExport } from "./chain/verify-export.ts";
export { answerOffline } from "./offline.ts";

/** The overview may lag by a moment. Other answers wait for what is on its way, so people find what they just did. */
const MAY_LAG = new Set(["verdicts", "waits", "busiest", "chain"]);
const CATCH_UP_MS = 5000;
const LONGEST_RETRY_MS = 5000;

/** Writes every event into ClickHouse as a hash chain, and answers questions about it. */
export async function start(context: ServiceContext): Promise<void> {
  const { bus, keyring, env, stateDir, secrets } = context;
  const open = async (purpose: "reading" | "writing"): Promise<Database> => {
    const database = await Database.open(env, stateDir, purpose);
    bus.lifetime.onClose(() => database.close());
    return database;
  };
  const database = await open("writing");
  await migrate(database).catch((error: unknown) => {
    if (!isRefusal(error)) throw error;
    const next = "Check HOLDPOINT_CLICKHOUSE_USER, its password and its grants.";
    throw new HoldpointError("unavailable", `Cannot prepare the tables in ClickHouse: ${error.message} ${next}`);
  });
  const writer = new ChainWriter(database, await bus.store(chainBucket), keyring);
  await recover(bus, writer);
  const batcher = new Batcher((entries) => writeOrWait(bus, writer, entries));
  await consume(bus, eventsQueue, (events) => batcher.add(events.map(toEntry)));

  const [quick, bulk] = [await open("reading"), await open("reading")];
  const sources: Sources = { quick, bulk, keyring, keys: secrets.keys, stateDir, live: await liveView(bus, writer) };
  answerAtLength(bus, auditCall, async function* ({ name, params }) {
    if (!MAY_LAG.has(name)) await catchUp(bus, batcher);
    yield* answer(sources, name, params);
  });
  keepUp(context, database, writer);
  await watchForAnomalies(bus, bulk);
}

async function recover(bus: Bus, writer: ChainWriter): Promise<void> {
  const end = await writer.recover();
  if (!end) return;
  const message = `NATS had lost the end of the audit chain. It goes on from event ${end.seq}, the last signed one in ClickHouse. Verify it against a checkpoint of your own.`;
  await bus.record(
    newEvent({ type: "alert", data: { kind: "chain_recovered", message } }, {}, `recovered:${end.hash}`),
  );
}

/** Holds on to a batch while ClickHouse is down. Its messages stay unacknowledged, and later ones wait in NATS. */
async function writeOrWait(bus: Bus, writer: ChainWriter, entries: Entry[]): Promise<void> {
  for (let failures = 0; ; failures++) {
    try {
      metrics.stored.inc(await writer.append(entries));
      if (failures > 0) bus.log.info("Events reach ClickHouse again.");
      return;
    } catch (err) {
      metrics.auditFailures.inc({ task: "write" });
      if (failures === 0) bus.log.error({ err }, "Cannot write to ClickHouse. Events wait in NATS until it can.");
    }
    if (bus.lifetime.stopping.aborted) throw new RetryLater(0);
    await pause(bus, Math.min(100 * 2 ** failures, LONGEST_RETRY_MS));
  }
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
      await verified.put("last", { ...verification, time: new Date().toISOString() });
    },
  };
}

async function catchUp(bus: Bus, batcher: Batcher): Promise<void> {
  const deadline = Date.now() + CATCH_UP_MS;
  const stream = streamOf(eventsQueue);
  const newest = (await bus.manager.streams.info(stream)).state.last_seq;
  while (Date.now() < deadline && !bus.lifetime.stopping.aborted) {
    const { ack_floor, num_pending, num_ack_pending } = await bus.manager.consumers.info(stream, "default");
    if (ack_floor.stream_seq >= newest || num_pending + num_ack_pending === 0) return;
    batcher.hurry();
    await pause(bus, 25);
  }
}
