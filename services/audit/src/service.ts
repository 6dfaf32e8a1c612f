import { setTimeout as sleep } from "node:timers/promises";
import { type Bus, chainBucket, consume, eventsQueue, type ServiceContext, sqlCall, streamOf, verifyCall } from "#bus";
import { HoldpointError, messageOf } from "#protocol";
import { Batcher } from "./batcher.ts";
import { openClickHouse } from "./clickhouse.ts";
import { migrate } from "./migrations.ts";
import { ReadOnlySql } from "./sql.ts";
import { verifyChain } from "./verify.ts";
import { ChainWriter } from "./writer.ts";

const CATCH_UP_MS = 15_000;

/** Writes every event into ClickHouse as a hash chain, and answers questions about it. */
export async function start({ bus, keyring, env, stateDir }: ServiceContext): Promise<void> {
  const client = await openClickHouse(env, stateDir);
  bus.lifetime.onClose(() => client.close());
  await migrate(client).catch((error: unknown) => {
    const next = "Check HOLDPOINT_CLICKHOUSE_URL, its credentials and TLS settings.";
    throw new HoldpointError("unavailable", `Cannot prepare the tables in ClickHouse: ${messageOf(error)} ${next}`);
  });
  const reader = await openClickHouse(env, stateDir, true);
  bus.lifetime.onClose(() => reader.close());

  const writer = new ChainWriter(client, await bus.store(chainBucket), keyring);
  const batcher = new Batcher((events) => writer.append(events));
  await consume(bus, eventsQueue, (events) => batcher.add(events));

  const sql = new ReadOnlySql(reader);
  bus.answer(sqlCall, async ({ query }) => {
    await catchUp(bus);
    return sql.run(query);
  });
  bus.answer(verifyCall, async () => {
    await catchUp(bus);
    return verifyChain(client, async () => (await writer.settle()).checkpoint);
  });
}

/** Waits a while for the events that are already on their way, so that people find what they have just done. */
async function catchUp({ manager }: Bus): Promise<void> {
  const deadline = Date.now() + CATCH_UP_MS;
  let { state } = await manager.streams.info(streamOf(eventsQueue));
  const newest = state.last_seq;
  while (state.messages > 0 && state.first_seq <= newest && Date.now() < deadline) {
    await sleep(50);
    ({ state } = await manager.streams.info(streamOf(eventsQueue)));
  }
}
