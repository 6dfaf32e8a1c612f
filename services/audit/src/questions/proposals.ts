import {
  type AuditParams,
  type AuditReply,
  type Effect,
  HoldpointError,
  type ProposalRow,
  type StoredEvent,
} from "#protocol";
import { type Database, listLiteral } from "../clickhouse/database.ts";
import { EVENT_COLUMNS, type EventRow, filtersOf, pageOf, parseEvent } from "./conditions.ts";
import { searchFor } from "./search.ts";
import { whoAllowed } from "./who-allowed.ts";

const PROPOSAL_COLUMNS = `agent, proposal_id, time, session, trace_id, summary, verdict, risk, rules, effect_kinds, places,
  policy_hash, allowed_by, approvers, digest, edited_by, original, joined, undone, state, outcome_from, imported`;
const MOST_EVENTS = 1000;

function rowsWithIds(database: Database, ids: string[]): Promise<ProposalRow[]> {
  return database.select(`SELECT ${PROPOSAL_COLUMNS} FROM proposals WHERE proposal_id IN ${listLiteral(ids)}`);
}

/** A proposal stands where its first decision does, so that it is on one page only. */
export async function activity(database: Database, given: AuditParams<"activity">): Promise<AuditReply<"activity">> {
  const { where, params } = searchFor(given);
  const { rows, next } = pageOf(
    await database.select<{ seq: number; agent: string; proposal_id: string }>(
      `SELECT seq, agent, proposal_id FROM chain WHERE ${where}
      ORDER BY type DESC, again DESC, seq DESC LIMIT ${given.limit + 1}`,
      params,
    ),
    given.limit,
  );
  if (rows.length === 0) return { proposals: [] };
  const found = await rowsWithIds(
    database,
    rows.map((row) => row.proposal_id),
  );
  const inOrder = rows.flatMap(({ agent, proposal_id }) =>
    found.filter((row) => row.agent === agent && row.proposal_id === proposal_id),
  );
  return { proposals: await withSharedAnswers(database, [...new Set(inOrder)]), next };
}

/** The votes for a proposal that shared a request were cast on that request. */
async function withSharedAnswers(database: Database, rows: ProposalRow[]): Promise<ProposalRow[]> {
  const ids = rows.flatMap(({ joined }) => joined || []);
  const requests = ids.length > 0 ? await rowsWithIds(database, ids) : [];
  return rows.map((row) => {
    const request = requests.find(({ agent, proposal_id }) => agent === row.agent && proposal_id === row.joined);
    if (!request) return row;
    // One that proposed the edit itself was not edited.
    return {
      ...row,
      approvers: request.approvers,
      edited_by: request.digest === row.digest ? "" : request.edited_by,
    };
  });
}

async function eventsOf(database: Database, agent: string, id: string): Promise<StoredEvent[]> {
  const query = `SELECT ${EVENT_COLUMNS} FROM chain WHERE proposal_id = {id:String} AND agent = {agent:String}
    ORDER BY type = 'refused', seq LIMIT ${MOST_EVENTS}`;
  const events = (await database.select<EventRow>(query, { agent, id })).map(parseEvent);
  return events.sort((first, second) => first.time.localeCompare(second.time) || first.seq - second.seq);
}

async function grantUsedIn(database: Database, events: StoredEvent[]): Promise<StoredEvent | undefined> {
  const grant = events.findLast(({ type }) => type === "grant_used")?.data.grant;
  if (grant === undefined) return undefined;
  const query = `SELECT ${EVENT_COLUMNS} FROM chain
    WHERE type = 'grant_given' AND JSONExtractString(data, 'id') = {grant:String} LIMIT 1`;
  return (await database.select<EventRow>(query, { grant })).map(parseEvent)[0];
}

export async function proposal(
  database: Database,
  { id, agent }: AuditParams<"proposal">,
): Promise<AuditReply<"proposal">> {
  const { where, params } = filtersOf({ agent });
  const query = `SELECT ${PROPOSAL_COLUMNS} FROM proposals WHERE proposal_id = {id:String} AND ${where}`;
  const found = await database.select<ProposalRow>(query, { ...params, id });
  const [row] = await withSharedAnswers(database, found);
  if (!row) throw new HoldpointError("not_found", `The record has no proposal ${id}. Look for it with \`audit find\`.`);
  if (found.length > 1) {
    const agents = found.map((each) => each.agent).sort();
    throw new HoldpointError("ambiguous", `${agents.join(", ")} each have a proposal ${id}. Name the agent.`);
  }
  const events = await eventsOf(database, row.agent, id);
  const request = row.joined ? await eventsOf(database, row.agent, row.joined) : events;
  const answer = whoAllowed({ row, events, request, grant: await grantUsedIn(database, events) });
  const ruling = events.findLast(({ type }) => type === "decided" || type === "modified");
  return { ...row, answer, effects: ruling?.data.effects as Effect[], events };
}
