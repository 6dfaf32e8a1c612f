import type { ClickHouseClient } from "@clickhouse/client";
import type { Checkpoint } from "#bus";
import type { Verification } from "#protocol";
import { GENESIS, hashRow, type Row } from "./chain.ts";
import { DATABASE, select } from "./clickhouse.ts";

const PAGE_ROWS = 10_000;
const PAGE = `SELECT * REPLACE (toString(time) AS time) FROM ${DATABASE}.chain
  WHERE seq >= {from:UInt64} AND seq < {to:UInt64} ORDER BY seq`;

/** Works every hash out again, and checks that the chain ends at the signed checkpoint and no later. */
export async function verifyChain(
  client: ClickHouseClient,
  readHead: () => Promise<Checkpoint>,
): Promise<Verification> {
  // Read before the head, since the head moves first: a row beyond it cannot be an honest newcomer.
  const [stored] = await select<{ seq: number | string }>(client, `SELECT max(seq) AS seq FROM ${DATABASE}.chain`);
  const head = await readHead();
  let last = GENESIS;
  const broken = (problem: string): Verification => ({ ok: false, events: last.seq, problem });
  for (let from = 0; from <= head.seq; from += PAGE_ROWS) {
    for (const found of await select<Row>(client, PAGE, { from, to: Math.min(from + PAGE_ROWS, head.seq + 1) })) {
      const row = { ...found, seq: Number(found.seq) };
      if (row.seq <= last.seq) return broken(`An event was inserted at ${row.seq}.`);
      if (row.seq > last.seq + 1) return broken(`Event ${last.seq + 1} was removed.`);
      if (row.hash !== hashRow(last.hash, row)) return broken(`Event ${row.seq} was edited or moved.`);
      last = row;
    }
  }
  if (last.seq < head.seq) return broken(`Events ${last.seq + 1} to ${head.seq} were removed from the end.`);
  if (last.hash !== head.hash) return broken("The chain was rewritten: it does not end at the signed checkpoint.");
  if (Number(stored?.seq) > head.seq) return broken(`Events were inserted after the signed end, ${head.seq}.`);
  return { ok: true, events: last.seq };
}
