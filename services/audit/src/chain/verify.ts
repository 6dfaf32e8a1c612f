import { setImmediate } from "node:timers/promises";
import type { Checkpoint } from "#bus";
import type { Progress, Verification } from "#protocol";
import type { Database } from "../clickhouse/database.ts";
import { DERIVED } from "../clickhouse/migrations.ts";
import { startOf } from "./checkpoints.ts";
import type { Link } from "./row.ts";
import { IN_SPAN, pagesOf, rowsOf, type Span, storedRange } from "./stored.ts";
import { type Fault, Verifier } from "./verifier.ts";

// A sum, since with OR ClickHouse reads the JSON again for each column.
const DIFFERENCES = Object.entries(DERIVED).map(([name, [, expression]]) => `(${name} != (${expression}))`);
const FIRST_ALTERED = `SELECT minIfOrNull(seq, ${DIFFERENCES.join(" + ")} > 0) AS at FROM holdpoint.chain WHERE ${IN_SPAN}`;

export interface Signatures {
  /** Those that were kept outside ClickHouse. */
  checkpoints: Checkpoint[];
  /** The last event that the audit service is known to have written. */
  end: Checkpoint;
}

/** Checks the whole table. Yields its progress, and the outcome last. */
export async function* verifyStored(
  database: Database,
  readSignatures: () => Promise<Signatures>,
): AsyncGenerator<Progress | Verification> {
  // Read before the signatures, which move first: a row beyond them cannot be an honest newcomer.
  const stored = await storedRange(database);
  const { checkpoints, end } = await readSignatures();
  const start = startOf([...checkpoints, end]);
  const verifier = new Verifier(start, checkpoints);
  let found = await strayBefore(database, start);
  if (!found) found = yield* walk(database, verifier, { after: start.seq, through: end.seq });
  yield verifier.finish({ found: found ?? beyondEnd(stored.last, end) });
}

export function beyondEnd(seq: number, end: Link): Fault | undefined {
  const problem = `Events were inserted after ${end.seq}, the signed end.`;
  return seq > end.seq ? { fault: "inserted", at: end.seq + 1, problem } : undefined;
}

/** Feeds a stretch to the verifier. Returns the first row whose query columns no longer say what its data says. */
export async function* walk(
  database: Database,
  verifier: Verifier,
  span: Span,
): AsyncGenerator<Progress, Fault | undefined> {
  for await (const page of pagesOf(database, span)) {
    const rows = await rowsOf(database, page);
    const altered = database.one<{ at: number | null }>(FIRST_ALTERED, page);
    // Lets that query start, so that it runs beside the hashing.
    await Promise.race([altered, setImmediate()]);
    const wantsMore = verifier.pushAll(rows);
    const { at } = await altered;
    if (at !== null)
      return { fault: "edited", at, problem: `Event ${at} was edited: its columns contradict its data.` };
    if (!wantsMore) break;
    yield { checked: page.through - span.after, total: span.through - span.after };
  }
  return undefined;
}

async function strayBefore(database: Database, start: Link): Promise<Fault | undefined> {
  const query = "SELECT count() AS strays FROM holdpoint.chain WHERE seq <= {seq:UInt64}";
  const { strays } = await database.one<{ strays: number }>(query, { seq: start.seq });
  const at = start.seq + 1;
  const problem = `Events stand before ${at}, the signed start: they were inserted, or retention has not finished.`;
  return strays > 0 ? { fault: "inserted", at, problem } : undefined;
}
