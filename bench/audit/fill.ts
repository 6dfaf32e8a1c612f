import { type ChainHead, checkpointStatement, type Keyring, type Store } from "#bus";
import { newEvent } from "#protocol";
import { type Entry, link, type Row, toEntry } from "../../services/audit/src/chain/row.ts";
import { ChainWriter } from "../../services/audit/src/chain/writer.ts";
import type { Database } from "../../services/audit/src/clickhouse/database.ts";
import { eventsOf, everydayAct, seeded } from "./fleet.ts";

export const START = Date.parse("2026-01-10T00:00:00Z");
/** Ten million events then span 30 days. */
const MS_PER_EVENT = 259;
const BATCH = 100_000;
const AGENTS = 200;

/** Extends a true chain to about `events` rows, in batches far larger than NATS would carry. Returns its length. */
export async function fill(
  database: Database,
  heads: Store<ChainHead>,
  keyring: Keyring,
  events: number,
): Promise<number> {
  let { checkpoint: head } = await new ChainWriter(database, heads, keyring).settle();
  const random = seeded(head.seq);
  let writing: Promise<void> = Promise.resolve();
  while (head.seq < events) {
    const entries: Entry[] = [toEntry(newEvent({ type: "alert", data: { kind: "burst", message: "Made up." } }))];
    const now = (): number => START + (head.seq + entries.length) * MS_PER_EVENT;
    (entries[0] as Entry).time = new Date(now()).toISOString();
    while (entries.length < BATCH) {
      entries.push(...eventsOf(everydayAct(`agent-${Math.floor(random() * AGENTS)}`, now(), random)).map(toEntry));
    }
    const time = new Date(now()).toISOString();
    const rows = link(head, entries, time);
    const { seq, hash } = rows.at(-1) as Row;
    head = { seq, hash, time };
    const checkpoint = keyring.sign(checkpointStatement, head);
    await writing;
    writing = database.insert("holdpoint.chain", rows, hash).then(() => heads.put("head", { checkpoint }));
    await new Promise(setImmediate);
  }
  await writing;
  return head.seq;
}
