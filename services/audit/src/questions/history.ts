import type { Chunks } from "#bus";
import type { AuditParams } from "#protocol";
import { IN_SPAN, pagesOf } from "../chain/stored.ts";
import type { Database } from "../clickhouse/database.ts";
import { filtersOf } from "./conditions.ts";
import { spanOf } from "./export.ts";

type Row = Record<"agent" | "id" | "time" | "answer" | "proposed" | "decided" | "redecided" | "rehearsed", string> & {
  askedFirst: boolean;
};

/** Events' data goes into the line as it is stored. */
function toLine({ proposed, decided, redecided, rehearsed, ...rest }: Row): string {
  const events = Object.entries({ proposed, decided, redecided, rehearsed }).filter(([, data]) => data);
  return `${JSON.stringify(rest).slice(0, -1)},${events.map(([name, data]) => `"${name}":${data}`)}}\n`;
}

/** After an edit or a revision, what is measured and decided is no longer about the action as it was proposed. */
const laterEvents = (proposed: string): string => `SELECT agent, proposal_id,
    multiIf(countIf(choice IN ('reject', 'modify')) > 0, 'refused', countIf(actor = 'votes') > 0, 'approved', '') AS answer,
    argMaxIf(data, (time, seq), type = 'decided' AND changes = 0) AS redecided,
    argMaxIf(data, (time, seq), type = 'rehearsed' AND changes = 0) AS rehearsed,
    argMinIf(type, (time, seq), type IN ('rehearsed', 'requested', 'joined')) IN ('requested', 'joined') AS askedFirst
  FROM (SELECT agent, proposal_id, time, seq, type, choice, actor, data,
      countIf(type IN ('modified', 'revised')) OVER (PARTITION BY proposal_key ORDER BY time, seq ROWS UNBOUNDED PRECEDING) AS changes
    FROM chain
    WHERE (type IN ('voted', 'approved', 'requested', 'joined', 'rehearsed', 'modified', 'revised') OR type = 'decided' AND again)
      AND seq > {after:UInt64} AND proposal_id IN (SELECT proposal_id ${proposed}))
  GROUP BY agent, proposal_id`;

/** A proposal and its first decision are stored together, so they are neighbours in the chain. */
export async function* history(database: Database, given: AuditParams<"history">): Chunks {
  const { where, params } = filtersOf(given);
  for await (const page of pagesOf(database, await spanOf(database, `type = 'proposed' AND ${where}`, params))) {
    const proposed = `FROM chain WHERE type = 'proposed' AND ${IN_SPAN} AND ${where}`;
    const rows = await database.select<Row>(
      `SELECT p.agent AS agent, p.proposal_id AS id, d.time AS time, a.answer AS answer, toBool(a.askedFirst) AS askedFirst,
        p.data AS proposed, d.data AS decided, a.redecided AS redecided, a.rehearsed AS rehearsed
      FROM (SELECT seq, agent, proposal_id, data ${proposed}) AS p
      ASOF JOIN (SELECT seq, agent, proposal_id, time, data FROM chain
        WHERE type = 'decided' AND NOT again AND seq > {after:UInt64} AND seq <= {through:UInt64} + 100) AS d
        ON p.agent = d.agent AND p.proposal_id = d.proposal_id AND p.seq < d.seq
      LEFT JOIN (${laterEvents(proposed)}) AS a ON p.agent = a.agent AND p.proposal_id = a.proposal_id
      ORDER BY p.seq`,
      { ...params, ...page },
    );
    yield rows.map(toLine).join("");
  }
}
