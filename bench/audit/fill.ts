import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ChainHead, type Checkpoint, checkpointStatement, type Keyring, type Store, toEventLines } from "#bus";
import { newEvent } from "#protocol";
import { GENESIS, hashRow, INSERT_TARGET, link, type Row } from "../../services/audit/src/chain/row.ts";
import { rowsOf } from "../../services/audit/src/chain/stored.ts";
import { ChainWriter } from "../../services/audit/src/chain/writer.ts";
import type { Database } from "../../services/audit/src/clickhouse/database.ts";
import { embeddedFolder } from "../../services/audit/src/clickhouse/embedded.ts";
import { DERIVED } from "../../services/audit/src/clickhouse/migrations.ts";
import { eventsOf, everydayAct, seeded } from "./fleet.ts";

export const START = Date.parse("2026-01-10T00:00:00Z");
const BLOCK = 100_000;
/** Ten million events then span 30 days. */
const MS_PER_EVENT = 259;
const AGENTS = 200;

function firstBlock(): Buffer {
  const random = seeded(1);
  const alert = newEvent({ type: "alert", data: { kind: "burst", message: "Made up." } });
  const events = [{ ...alert, time: new Date(START).toISOString() }];
  while (events.length < BLOCK) {
    const at = START + events.length * MS_PER_EVENT;
    events.push(...eventsOf(everydayAct(`agent-${Math.floor(random() * AGENTS)}`, at, random)));
  }
  const texts = toEventLines(events.slice(0, BLOCK)).map(({ text }) => text);
  const recorded = new Date(START + BLOCK * MS_PER_EVENT).toISOString();
  return link({ after: GENESIS, recorded, texts }, () => ({})).lines;
}

/** The hashes that a copy of the first block will have, once its numbers, times and ids are its own. */
function hashCopy(block: Row[], head: Checkpoint): { hashes: string[]; end: Checkpoint } {
  const later = (time: string): string => new Date(Date.parse(time) + head.seq * MS_PER_EVENT).toISOString();
  const suffix = `-${head.seq / BLOCK}`;
  const recorded = later((block[0] as Row).recorded);
  let { hash } = head;
  const hashes = block.map(({ seq, version, id, time, type, agent, proposal_id, session, trace_id, data }) => {
    hash = hashRow(hash, {
      seq: seq + head.seq,
      version,
      recorded,
      id: id + suffix,
      time: later(time),
      type,
      agent,
      proposal_id: proposal_id + suffix,
      session: session + suffix,
      trace_id,
      data,
    });
    return hash;
  });
  return { hashes, end: { ...head, seq: head.seq + BLOCK, hash, time: recorded } };
}

function copyQuery(after: number, hashes: string[]): string {
  const later = `+ toIntervalMillisecond(${after * MS_PER_EVENT})`;
  const suffix = `|| '-${after / BLOCK}'`;
  const same = `version, type, agent, trace_id, data, ${Object.keys(DERIVED).filter((name) => name !== "proposal_key")}`;
  return `INSERT INTO holdpoint.chain (seq, recorded, time, id, proposal_id, session, hash, ${same})
    SELECT seq + ${after}, recorded ${later}, time ${later}, id ${suffix}, proposal_id ${suffix}, session ${suffix},
      substring('${hashes.join("")}', seq * 64 - 63, 64), ${same}
    FROM holdpoint.chain WHERE seq <= ${BLOCK}
    SETTINGS insert_allow_materialized_columns = 1, insert_deduplicate = 0, insert_deduplication_token = 'copy ${after}'`;
}

/** Extends a true chain to `events` rows. ClickHouse copies one generated block; only the hashes are made here. */
export async function fill(
  database: Database,
  reading: Database,
  heads: Store<ChainHead>,
  keyring: Keyring,
  events: number,
): Promise<number> {
  const sign = (end: Checkpoint): Promise<void> =>
    heads.put("head", { checkpoint: keyring.sign(checkpointStatement, end) });
  let { checkpoint: head } = await new ChainWriter(database, heads, keyring).settle();
  if (head.seq === 0) await database.insert(INSERT_TARGET, firstBlock(), "first");
  const block = [...(await rowsOf(reading, { after: 0, through: BLOCK }))];
  const { seq, hash, recorded } = block.at(-1) as Row;
  if (head.seq === 0) head = { ...head, seq, hash, time: recorded };
  let writing = sign(head);
  while (head.seq < events) {
    const { hashes, end } = hashCopy(block, head);
    await writing;
    writing = database.command(copyQuery(head.seq, hashes)).then(() => sign(end));
    head = end;
    await new Promise(setImmediate);
  }
  await writing;
  return head.seq;
}

const TIDYING_MS = 15 * 60_000;

/**
 * A month's events in a minute leave some ninety parts that were merged and are not yet removed. ClickHouse would load
 * and remove them during the next step, and its memory would be counted there.
 */
export async function untilTidy(database: Database, stateDir: string): Promise<void> {
  for (const deadline = Date.now() + TIDYING_MS; Date.now() < deadline; ) {
    const { parts } = await database.one<{ parts: number }>("SELECT uniqExact(_part) AS parts FROM holdpoint.chain");
    const folders = await readdir(join(embeddedFolder(stateDir), "data/holdpoint/chain"));
    if (folders.filter((name) => /^(?:\d|tmp_|delete_)/.test(name)).length === parts) return;
    await sleep(2000);
  }
  throw new Error(`ClickHouse has not finished merging in ${TIDYING_MS / 60_000} minutes. Fill fewer events.`);
}
