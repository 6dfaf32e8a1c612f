// Adds places, and replaces the views that knew nothing of edits, shared requests and undo. No stored row changes.

/** Few events name a place, so only those are read a second time. Rows from before are worked out as they are read. */
export const EFFECT_PLACES: [type: string, expression: string] = [
  "Array(Map(String, String))",
  `tupleElement(JSONExtract(if(position(data, '"place":') > 0, data, '{}'), 'effects',
    'Array(Tuple(place Map(String, String)))'), 'place')`,
];

const DECISION = "type IN ('decided', 'modified')";
/** After a crash, events can join the chain in another order than they happened. */
const ORDER = "(c.time, seq)";
const last = (column: string, when = DECISION): string => `argMaxIf(${column}, ${ORDER}, ${when})`;
const sharedWith = (event: string): string =>
  `(agent, joined) IN (SELECT agent, proposal_id FROM holdpoint.chain WHERE ${event})`;

const VIEWS = {
  // Reports of the first release hold what a failed command printed, which is not for every role.
  events: String.raw`SELECT seq, id, time, recorded, type, agent, proposal_id, session, trace_id, imported,
      if(type = 'reported', replaceRegexpOne(c.data, ',"error":"(?:[^"\\\\]|\\\\.)*"', ''), c.data) AS data
    FROM holdpoint.chain AS c`,

  effects: `SELECT seq, time, agent, proposal_id, session, verdict, kind, target, effect_risk AS risk, host, program, again, place
    FROM (SELECT seq, time, agent, proposal_id, session, verdict, again, effect_kinds, effect_targets, effect_risks,
        effect_hosts, effect_programs, arrayResize(effect_places, length(effect_kinds)) AS places
      FROM holdpoint.chain WHERE ${DECISION})
    ARRAY JOIN effect_kinds AS kind, effect_targets AS target, effect_risks AS effect_risk,
      effect_hosts AS host, effect_programs AS program, places AS place`,

  // An edit, a revision or a new request lets every earlier vote lapse.
  proposals: `WITH
      maxIf(${ORDER}, type IN ('requested', 'joined', 'modified', 'revised')) AS last_lapse,
      maxIf(${ORDER}, type = 'approved') > last_lapse AND verdict != 'block' AS is_approved,
      ${last("actor", "type = 'approved'")} AS approved_by,
      countIf(type = 'joined') > 0 AND maxIf(${ORDER}, type = 'joined') = last_lapse AS shares,
      ${last("JSONExtract(data, 'approvers', 'Array(String)')", "type = 'approved'")} AS named,
      groupArrayIf((${ORDER}, toString(actor)), type = 'voted' AND choice = 'approve') AS approvals
    SELECT agent, proposal_id,
      min(c.time) AS time,
      max(c.session) AS session,
      max(c.trace_id) AS trace_id,
      ${last("c.action_kind", "type IN ('proposed', 'modified')")} AS action_kind,
      ${last("c.summary", "type IN ('proposed', 'modified')")} AS summary,
      ${last("c.verdict")} AS verdict,
      ${last("c.risk")} AS risk,
      ${last("c.rules")} AS rules,
      ${last("c.effect_kinds")} AS effect_kinds,
      ${last("c.policy_hash")} AS policy_hash,
      multiIf(
        state IN ('blocked', 'rejected'), '',
        shares AND (is_approved OR (verdict = 'ask' AND state IN ('succeeded', 'failed', 'unknown'))), multiIf(
          ${sharedWith("type = 'approved' AND actor = 'fallback'")}, 'fallback',
          ${sharedWith("type = 'approved'")}, 'vote',
          ${sharedWith("type = 'modified'")}, 'edit',
          is_approved, 'vote',
          'rule'),
        is_approved, if(approved_by = 'fallback', 'fallback', 'vote'),
        verdict != 'allow', '',
        edited_by != '', 'edit',
        has(rules, 'standing_grant') OR maxIf(${ORDER}, type = 'grant_used') > last_lapse, 'grant',
        'rule') AS allowed_by,
      arraySort(arrayDistinct(if(is_approved AND notEmpty(named), named,
        arrayMap(vote -> vote.2, arrayFilter(vote -> vote.1 > last_lapse, approvals))))) AS approvers,
      multiIf(
        countIf(type = 'ended') > 0, anyIf(c.state, type = 'ended'),
        argMax(type, ${ORDER}) = 'started', 'running',
        is_approved, 'approved',
        transform(verdict, ['allow', 'ask'], ['allowed', 'pending'], 'blocked')) AS state,
      multiIf(countIf(type = 'reported') > 0, 'agent', countIf(type = 'finished') > 0, 'executor', '') AS outcome_from,
      anyIfOrNull(JSONExtractInt(data, 'exitCode'), type IN ('reported', 'finished')) AS exit_code,
      maxIfOrNull(c.time, type = 'ended') AS ended_at,
      maxIf(c.imported, type = 'decided') AS imported,
      arrayDistinct(arrayFilter(place -> notEmpty(place), ${last("effect_places")})) AS places,
      ${last("c.digest", "type IN ('proposed', 'modified')")} AS digest,
      toString(${last("actor", "type = 'modified'")}) AS edited_by,
      if(edited_by = '', '', ${last("c.summary", "type = 'proposed'")}) AS original,
      if(shares, ${last("JSONExtractString(data, 'request')", "type = 'joined'")}, '') AS joined,
      ${last("multiIf(type = 'redone', '', JSONHas(data, 'lost'), 'partly', 'whole')", "type IN ('undone', 'redone')")} AS undone
    FROM holdpoint.chain AS c
    WHERE type IN ('proposed', 'decided', 'modified', 'revised', 'grant_used', 'requested', 'joined', 'voted', 'approved',
      'started', 'reported', 'finished', 'ended', 'undone', 'redone')
    GROUP BY agent, proposal_id
    HAVING countIf(type = 'decided') > 0`,

  // A proposal can be asked about more than once, so its events are grouped by how many requests it has had.
  approvals: `WITH type IN ('approved', 'modified', 'ended') AS closes
    SELECT any(c.agent) AS agent, any(c.proposal_id) AS proposal_id,
      minIf(time, type = 'requested') AS requested_at,
      minIfOrNull(time, closes) AS closed_at,
      dateDiff('millisecond', requested_at, closed_at) / 1000 AS wait_seconds,
      if(closed_at IS NULL, 'pending', argMinIf(multiIf(
        type = 'modified', 'edited',
        type = 'ended', toString(state),
        actor = 'fallback', 'fallback',
        'approved'), (time, seq), closes)) AS outcome,
      arraySort(groupUniqArrayIf(actor, type = 'voted' AND choice != '')) AS voters
    FROM (SELECT proposal_key, agent, proposal_id, time, seq, type, actor, state, choice,
        countIf(type = 'requested') OVER (PARTITION BY proposal_key ORDER BY time, seq ROWS UNBOUNDED PRECEDING) AS request
      FROM holdpoint.chain
      WHERE type IN ('requested', 'voted', 'approved', 'modified', 'ended') AND state != 'succeeded'
        AND (type != 'ended' OR proposal_key IN (SELECT proposal_key FROM holdpoint.chain WHERE type = 'requested'))) AS c
    WHERE request > 0
    GROUP BY proposal_key, request`,
};

export const SECOND_MIGRATION = [
  `ALTER TABLE holdpoint.chain ADD COLUMN IF NOT EXISTS effect_places ${EFFECT_PLACES.join(" MATERIALIZED ")}`,
  ...Object.entries(VIEWS).map(([name, query]) => `CREATE OR REPLACE VIEW holdpoint.${name} AS ${query}`),
];
