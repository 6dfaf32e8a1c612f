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

const PROPOSAL_COLUMNS = `agent, proposal_id, time, session, trace_id, summary, verdict, risk, rules, effect_kinds,
  policy_hash, allowed_by, approvers, state, outcome_from, imported`;
const MOST_EVENTS = 1000;

function toLike(pattern: string): string {
  const escaped = pattern.replace(/[\\%_]/g, "\\$&");
  return /[*?]/.test(pattern) ? escaped.replaceAll("*", "%").replaceAll("?", "_") : `%${escaped}%`;
}

/** With both, they must hold for the same effect. */
function effectCondition({ effect, target }: AuditParams<"activity">): string {
  if (target === undefined) return effect ? "arrayExists(kind -> kind LIKE {effect:String}, effect_kinds)" : "1";
  if (effect === undefined) return "arrayExists(target -> target LIKE {target:String}, effect_targets)";
  return "arrayExists((kind, target) -> kind LIKE {effect:String} AND target LIKE {target:String}, effect_kinds, effect_targets)";
}

const later = (agent?: string): string =>
  `FROM chain WHERE type IN ('decided', 'modified') AND again AND ${filtersOf({ agent }).where}`;

/** An effect or a rule may be in any of a proposal's decisions, so that an edit hides nothing. */
function everCondition(given: AuditParams<"activity">): string {
  if ((given.effect ?? given.target ?? given.rule) === undefined) return "1";
  const holds = `${effectCondition(given)} AND ${filtersOf({ rule: given.rule }).where}`;
  return `(${holds} OR proposal_key IN (SELECT proposal_key ${later(given.agent)} AND ${holds}))`;
}

/** The verdict and the risk are those of the last decision, which is the one that is shown. */
function lastCondition({ verdict, risk, agent }: AuditParams<"activity">): string {
  if ((verdict ?? risk) === undefined) return "1";
  const holds = filtersOf({ verdict, risk }).where;
  const whereLast = (outcome: number): string => `proposal_key IN (SELECT proposal_key ${later(agent)}
    GROUP BY proposal_key HAVING argMax(${holds}, (time, seq)) = ${outcome})`;
  return `(${holds} AND NOT ${whereLast(0)} OR ${whereLast(1)})`;
}

/** A proposal stands where its first decision does, so that it is on one page only. */
export async function activity(database: Database, given: AuditParams<"activity">): Promise<AuditReply<"activity">> {
  const { where } = filtersOf({ ...given, verdict: undefined, risk: undefined, rule: undefined });
  const { rows, next } = pageOf(
    await database.select<{ seq: number; agent: string; proposal_id: string }>(
      `SELECT seq, agent, proposal_id FROM chain
      WHERE type = 'decided' AND NOT again AND ${where} AND ${everCondition(given)} AND ${lastCondition(given)}
      ORDER BY type DESC, again DESC, seq DESC LIMIT ${given.limit + 1}`,
      { ...filtersOf(given).params, effect: given.effect?.replace("*", "%") ?? "", target: toLike(given.target ?? "") },
    ),
    given.limit,
  );
  if (rows.length === 0) return { proposals: [] };
  const ids = listLiteral(rows.map((row) => row.proposal_id));
  const found = await database.select<ProposalRow>(
    `SELECT ${PROPOSAL_COLUMNS} FROM proposals WHERE proposal_id IN ${ids}`,
  );
  const inOrder = rows.flatMap(({ agent, proposal_id }) =>
    found.filter((row) => row.agent === agent && row.proposal_id === proposal_id),
  );
  return { proposals: await withSharedApprovers(database, [...new Set(inOrder)]), next };
}

/** The votes for a proposal that shared a request were cast on that request. */
async function withSharedApprovers(database: Database, rows: ProposalRow[]): Promise<ProposalRow[]> {
  const unnamed = rows.filter(({ allowed_by, approvers }) => allowed_by === "vote" && approvers.length === 0);
  if (unnamed.length === 0) return rows;
  const joins = await database.select<{ agent: string; id: string; request: string }>(
    `SELECT agent, proposal_id AS id, JSONExtractString(data, 'request') AS request FROM chain
    WHERE type = 'joined' AND proposal_id IN ${listLiteral(unnamed.map((row) => row.proposal_id))} ORDER BY time, seq`,
  );
  if (joins.length === 0) return rows;
  const requests = await database.select<Pick<ProposalRow, "agent" | "proposal_id" | "approvers">>(
    `SELECT agent, proposal_id, approvers FROM proposals WHERE proposal_id IN ${listLiteral(joins.map((join) => join.request))}`,
  );
  return rows.map((row) => {
    const shared = joins.findLast(({ agent, id }) => agent === row.agent && id === row.proposal_id)?.request;
    const request = requests.find(({ agent, proposal_id }) => agent === row.agent && proposal_id === shared);
    return request && unnamed.includes(row) ? { ...row, approvers: request.approvers } : row;
  });
}

export async function proposal(
  database: Database,
  { id, agent }: AuditParams<"proposal">,
): Promise<AuditReply<"proposal">> {
  const { where, params } = filtersOf({ agent });
  const chosen = `proposal_id = {id:String} AND ${where}`;
  const found = await database.select<ProposalRow>(`SELECT ${PROPOSAL_COLUMNS} FROM proposals WHERE ${chosen}`, {
    ...params,
    id,
  });
  const [row] = await withSharedApprovers(database, found);
  if (!row) throw new HoldpointError("not_found", `The record has no proposal ${id}. Look for it with \`audit find\`.`);
  if (found.length > 1) {
    const agents = found.map((each) => each.agent).sort();
    throw new HoldpointError("ambiguous", `${agents.join(", ")} each have a proposal ${id}. Name the agent.`);
  }
  const query = `SELECT ${EVENT_COLUMNS} FROM chain WHERE ${chosen} ORDER BY type = 'refused', seq LIMIT ${MOST_EVENTS}`;
  const events = (await database.select<EventRow>(query, { ...params, id })).map(parseEvent);
  events.sort((first, second) => first.time.localeCompare(second.time) || first.seq - second.seq);
  const ruling = events.findLast(({ type }) => type === "decided" || type === "modified");
  return { ...row, answer: await whoAllowed(database, row, events), effects: ruling?.data.effects as Effect[], events };
}

async function whoAllowed(database: Database, row: ProposalRow, events: StoredEvent[]): Promise<string> {
  const dataOf = (type: string): StoredEvent["data"] | undefined => events.find((event) => event.type === type)?.data;
  const rules = `${row.rules.join(", ") || "its defaults"} (policy ${row.policy_hash.slice(0, 12)})`;
  const shared = dataOf("joined") ? `, on the request ${dataOf("joined")?.request} for the same action` : "";
  // Earlier votes were on other files, or another place.
  const since = events.findLast(({ type }) => type === "revised")?.time ?? "";
  const votes = (await votesOn(database, row, events))
    .filter(({ time }) => time > since)
    .filter(({ data }) => data.counted && (data.choice === "reject") === !row.allowed_by)
    .map(({ time, data }) => `${data.voter} (through ${data.channel}, at ${time})`)
    .join(" and ");
  switch (row.allowed_by) {
    case "rule":
      return `Allowed by a rule: ${rules}. No person was asked.`;
    case "fallback":
      return `Allowed by the fallback: nobody answered in time. It asked because of ${rules}.`;
    case "vote":
      return `Allowed by ${votes ? `the vote of ${votes}` : "a vote"}${shared}${dataOf("modified") ? ", after an edit" : ""}.`;
    case "grant":
      return `Allowed by a standing grant: ${await describeGrant(database, String(dataOf("grant_used")?.grant))}.`;
    default:
      if (row.state === "blocked") return `Nobody allowed it: it was blocked by ${rules}.`;
      if (row.state === "rejected" && votes) return `Nobody allowed it: it was rejected by ${votes}${shared}.`;
      return `Nobody allowed it: it asked because of ${rules}, and is ${row.state}${shared}.`;
  }
}

/** Its own votes, and those on the request that it shared. */
async function votesOn(database: Database, { agent }: ProposalRow, events: StoredEvent[]): Promise<StoredEvent[]> {
  const own = events.filter(({ type }) => type === "voted");
  const id = events.findLast(({ type }) => type === "joined")?.data.request;
  if (id === undefined) return own;
  const query = `SELECT ${EVENT_COLUMNS} FROM chain WHERE type = 'voted' AND agent = {agent:String}
    AND proposal_id = {id:String} ORDER BY seq LIMIT ${MOST_EVENTS}`;
  return [...(await database.select<EventRow>(query, { agent, id })).map(parseEvent), ...own];
}

async function describeGrant(database: Database, grant: string): Promise<string> {
  const [given] = await database.select<{ actor: string; time: string }>(
    "SELECT actor, time FROM chain WHERE type = 'grant_given' AND JSONExtractString(data, 'id') = {grant:String} LIMIT 1",
    { grant },
  );
  return given ? `${grant}, which ${given.actor} gave at ${given.time}` : grant;
}

export async function session(database: Database, given: AuditParams<"session">): Promise<AuditReply<"session">> {
  const { where, params } = filtersOf({ ...given, session: given.id });
  const query = `SELECT ${EVENT_COLUMNS} FROM chain WHERE (type, seq) IN
    (SELECT type, seq FROM chain WHERE ${where} ORDER BY seq LIMIT ${given.limit + 1}) ORDER BY seq`;
  const { rows, next } = pageOf(await database.select<EventRow>(query, params), given.limit);
  if (rows.length === 0 && given.after === undefined) {
    throw new HoldpointError(
      "not_found",
      `The record has no session ${given.id}. \`audit find --json\` shows sessions.`,
    );
  }
  return { events: rows.map(parseEvent), next };
}
