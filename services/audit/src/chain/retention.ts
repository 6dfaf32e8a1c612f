import { type Checkpoint, toEventLines } from "#bus";
import { type AuditEvent, newEvent, type Verification } from "#protocol";
import type { Database } from "../clickhouse/database.ts";
import { GENESIS, type Link } from "./row.ts";
import { Verifier } from "./verifier.ts";
import { beyondEnd, walk } from "./verify.ts";
import type { ChainWriter } from "./writer.ts";

interface Month extends Link {
  month: number;
}

interface Trimming {
  database: Database;
  writer: ChainWriter;
  /** Publishes the latest checkpoint. Nothing goes unless it succeeds. */
  keepCheckpoint: () => Promise<void>;
  /** The last event that a collector has taken, where one is to get them all. */
  sentThrough?: number;
  stopping?: AbortSignal;
}

/** Drops the months that lie wholly before `cutoff`, oldest first. Returns the fault that kept one from going. */
export async function trim(trimming: Trimming, cutoff: Date): Promise<Verification | undefined> {
  const { database, writer, keepCheckpoint, sentThrough = Infinity, stopping } = trimming;
  const months = await database.select<Month>(
    `SELECT toYYYYMM(recorded) AS month, max(c.seq) AS seq, argMax(c.hash, c.seq) AS hash
    FROM holdpoint.chain AS c WHERE toYYYYMM(recorded) < {month:UInt32} GROUP BY month ORDER BY month`,
    { month: cutoff.getUTCFullYear() * 100 + cutoff.getUTCMonth() + 1 },
  );
  for (const month of months.filter(({ seq }) => seq <= sentThrough)) {
    const { checkpoint } = await writer.settle();
    const start = checkpoint.start ?? GENESIS;
    if (month.seq > start.seq) {
      // Dropping a month unchecked would destroy the evidence that it had been changed.
      const verifier = new Verifier(start, [checkpoint]);
      const pages = walk(database, verifier, { after: start.seq, through: checkpoint.seq });
      let page = await pages.next();
      for (; !page.done; page = await pages.next()) if (stopping?.aborted) return undefined;
      const verification = verifier.finish({ found: page.value ?? beyondEnd(month.seq, checkpoint) });
      if (!verification.ok) return verification;
      // A witness that is down should stop the trim before the start has moved.
      await keepCheckpoint();
      await writer.append(toEventLines([trimmedEvent(month, checkpoint)]));
      await writer.moveStart({ seq: month.seq, hash: month.hash });
    }
    await keepCheckpoint();
    // By default ClickHouse refuses to drop over 50 GB, which a busy month can hold.
    await database.command(
      `ALTER TABLE holdpoint.chain DROP PARTITION ${month.month} SETTINGS max_partition_size_to_drop = 0`,
    );
  }
  return undefined;
}

function trimmedEvent({ month, seq }: Month, { start = GENESIS }: Checkpoint): AuditEvent {
  const data = { month: String(month).replace(/..$/, "-$&"), first: start.seq + 1, last: seq };
  return newEvent({ type: "record_trimmed", data }, {}, `trimmed:${month}`);
}
