// What the record says that NATS must hold.
import { type RecordedControls, type RecordedIdentity, type RecordedProposal, stopsLeftBy } from "#bus";
import type { Remnant } from "#lifecycle";
import type { AuditEvent, ProposalRef } from "#protocol";
import { type Database, listLiteral, literal } from "../clickhouse/database.ts";

/** In events. Its proposals fit in one message. */
const PAGE = 2000;
/** Each of these is stored in a proposal's record before it is sent. */
const MOVING = "type IN ('decided', 'approved', 'started', 'ended') AND NOT imported";
const ORDER = "(time, seq)";

const after = (since: string): string => `time >= parseDateTime64BestEffort(${literal(since)}, 3)`;

export async function recordedControls(database: Database, since: string): Promise<RecordedControls> {
  const rows = await database.select<AuditEvent & { data: string }>(
    "SELECT type, time, data FROM chain WHERE type IN ('stopped', 'resumed', 'watch_began') AND NOT imported ORDER BY seq",
  );
  const { proposals } = await database.one<{ proposals: number }>(
    `SELECT uniqExact(proposal_key) AS proposals FROM chain WHERE type = 'decided' AND NOT imported AND ${after(since)}`,
  );
  const events = rows.map((row: { data: string }) => ({ ...row, data: JSON.parse(row.data) }) as AuditEvent);
  const isWatched = events.some(({ type }) => type === "watch_began");
  return { stops: stopsLeftBy(events), isWatched, identities: await identities(database), proposals };
}

/** Those who have ever lost a right. */
async function identities(database: Database): Promise<RecordedIdentity[]> {
  type Times = "revokedAt" | "rotatedAt";
  const rights = ["roles", "groups", "enrols"].map((list) => `JSONExtract(data, '${list}', 'Array(String)')`);
  const rows = await database.select<Omit<RecordedIdentity, Times> & Record<Times, string | null>>(
    `SELECT splitByChar('_', type)[1] AS kind, if(kind = 'agent', agent, JSONExtractString(data, 'name')) AS name,
      CAST(endsWith(argMax(type, ${ORDER}), 'revoked') AS Bool) AS isRevoked,
      maxIfOrNull(time, endsWith(type, 'revoked')) AS revokedAt, maxIfOrNull(time, endsWith(type, 'rotated')) AS rotatedAt,
      argMaxIf(arrayConcat(${rights.join(", ")}), ${ORDER}, NOT endsWith(type, 'rotated')) AS rights
    FROM chain
    WHERE type IN ('agent_added', 'agent_rotated', 'agent_revoked', 'agent_expired',
      'person_added', 'person_changed', 'person_rotated', 'person_revoked') AND NOT imported
    GROUP BY kind, name HAVING countIf(NOT endsWith(type, 'added') AND type != 'agent_expired') > 0`,
  );
  return rows.map((row) => ({ ...row, revokedAt: row.revokedAt ?? undefined, rotatedAt: row.rotatedAt ?? undefined }));
}

export async function recordedProposals(
  database: Database,
  { since, from }: { since: string; from?: number },
): Promise<{ proposals: RecordedProposal[]; next?: number }> {
  const { first, last } = await database.one<{ first: number; last: number }>(
    `SELECT min(seq) AS first, max(seq) AS last FROM chain WHERE type = 'decided' AND NOT imported AND ${after(since)}`,
  );
  if (last === 0) return { proposals: [] };
  const newest = `SELECT max(seq) AS seq FROM chain WHERE ${MOVING}`;
  const through = from ?? (await database.one<{ seq: number }>(newest)).seq;
  const rows = await database.select<ProposalRef & { event: string; ending: string }>(
    `SELECT agent, proposal_id AS id, argMax(c.id, ${ORDER}) AS event, argMax(state, ${ORDER}) AS ending FROM chain AS c
    WHERE ${MOVING} AND ${after(since)} AND seq > ${through - PAGE} AND seq <= ${through} GROUP BY agent, proposal_id`,
  );
  return {
    proposals: rows.map(({ ending, ...row }) => ({ ...row, ended: ending || undefined }) as RecordedProposal),
    next: through - PAGE >= first ? through - PAGE : undefined,
  };
}

export async function remnants(database: Database, refs: ProposalRef[]): Promise<Remnant[]> {
  const last = (column: string, type: string): string => `argMaxIf(${column}, ${ORDER}, type = '${type}')`;
  const rows = await database.select<Remnant>(
    `SELECT agent, proposal_id AS id, ${last("c.session", "decided")} AS session, ${last("trace_id", "decided")} AS traceId,
      ${last("c.digest", "proposed")} AS digest, leftUTF8(${last("c.summary", "proposed")}, 200) AS summary,
      CAST(${last("JSONExtractBool(data, 'execute')", "proposed")} AS Bool) AS execute,
      ${last("time", "proposed")} AS createdAt, ${last("policy_hash", "decided")} AS policyHash,
      ${last("c.verdict", "decided")} AS verdict, ${last("c.risk", "decided")} AS risk
    FROM chain AS c
    WHERE type IN ('proposed', 'decided') AND NOT imported AND proposal_id IN ${listLiteral(refs.map(({ id }) => id))}
    GROUP BY agent, proposal_id HAVING countIf(type = 'decided') > 0`,
  );
  const wanted = new Set(refs.map(({ agent, id }) => `${agent} ${id}`));
  return rows
    .filter(({ agent, id }) => wanted.has(`${agent} ${id}`))
    .map((row) => ({ ...row, session: row.session || undefined }));
}
