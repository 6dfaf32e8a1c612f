// The first migration, which never changes. There is one table, so an insert is whole or absent, and no count can drift from the chain.

const PARSED = `JSONExtract(data, 'Tuple(
  verdict String, risk String, policyHash String, state String, summary String, digest String,
  voter String, \`by\` String, choice String, counted Bool, again Bool, memory Tuple(halted Bool),
  action Tuple(kind String, server String, name String),
  reasons Array(Tuple(rule String, effect Nullable(UInt32))),
  effects Array(Tuple(kind String, target String, risk String, host String, program String)))')`.replace(/\s+/g, " ");

const field = (...path: string[]): string => path.reduce((tuple, name) => `tupleElement(${tuple}, '${name}')`, PARSED);
const WORD = "LowCardinality(String)";

/** Fields of `data` that are also kept as columns, for speed. Verifying works them out again. */
export const FIRST_DERIVED: Record<string, [type: string, expression: string]> = {
  bytes: ["UInt32", "length(data)"],
  imported: ["Bool", "startsWith(id, 'import:')"],
  // Several times quicker to read and compare than the two texts, and too long for anyone to find a collision.
  proposal_key: ["UInt128", "reinterpretAsUInt128(sipHash128(agent, proposal_id))"],
  again: ["Bool", `type = 'modified' OR ${field("again")}`],
  halted: ["Bool", field("memory", "halted")],
  summary: ["String", field("summary")],
  digest: ["String", field("digest")],
  action_kind: [WORD, field("action", "kind")],
  tool: [
    WORD,
    `if(${field("action", "kind")} = 'tool', concat(${field("action", "server")}, '/', ${field("action", "name")}), '')`,
  ],
  verdict: [WORD, field("verdict")],
  risk: [WORD, field("risk")],
  policy_hash: [WORD, field("policyHash")],
  rules: [`Array(${WORD})`, `arrayDistinct(${field("reasons", "rule")})`],
  deciding_effects: ["Array(UInt32)", `arrayDistinct(${field("reasons", "effect")})`],
  effect_kinds: [`Array(${WORD})`, field("effects", "kind")],
  effect_targets: ["Array(String)", field("effects", "target")],
  effect_risks: [`Array(${WORD})`, field("effects", "risk")],
  effect_hosts: [`Array(${WORD})`, field("effects", "host")],
  effect_programs: [`Array(${WORD})`, field("effects", "program")],
  state: [WORD, field("state")],
  actor: [WORD, `concat(${field("voter")}, ${field("by")})`],
  choice: [WORD, `if(${field("counted")}, ${field("choice")}, '')`],
};

// Sorted so that a rare type, or a proposal's later decision, is found without reading the common ones.
const CHAIN = `CREATE TABLE IF NOT EXISTS holdpoint.chain (
  seq UInt64 CODEC(Delta, LZ4),
  version UInt8,
  recorded DateTime64(3, 'UTC') CODEC(Delta, LZ4),
  id String,
  time DateTime64(3, 'UTC') CODEC(Delta, LZ4),
  type ${WORD},
  agent ${WORD},
  proposal_id String,
  session String,
  trace_id String,
  data String CODEC(ZSTD(1)),
  hash String CODEC(ZSTD(1)),
  seal String,
  ${Object.entries(FIRST_DERIVED)
    .map(([name, [type, expression]]) => `${name} ${type} MATERIALIZED ${expression}`)
    .join(",\n")},
  INDEX by_time time TYPE minmax GRANULARITY 1,
  INDEX by_id id TYPE bloom_filter(0.001) GRANULARITY 1,
  INDEX by_proposal proposal_id TYPE bloom_filter(0.001) GRANULARITY 1,
  INDEX by_session session TYPE bloom_filter(0.001) GRANULARITY 1
) ENGINE = MergeTree PARTITION BY toYYYYMM(recorded) ORDER BY (type, again, seq)
SETTINGS index_granularity = 2048, non_replicated_deduplication_window = 10000,
  fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60`;

const DECISION = "type IN ('decided', 'modified')";
/** After a crash, events can join the chain in another order than they happened. */
const ORDER = "(c.time, seq)";
const last = (column: string, when = DECISION): string => `argMaxIf(c.${column}, ${ORDER}, ${when})`;

const VIEWS = {
  events: `SELECT seq, id, time, recorded, type, agent, proposal_id, session, trace_id, imported, data
    FROM holdpoint.chain`,

  decisions: `SELECT seq, time, agent, proposal_id, session, verdict, risk, rules, policy_hash,
      effect_kinds, effect_targets, again, imported
    FROM holdpoint.chain WHERE ${DECISION}`,

  effects: `SELECT seq, time, agent, proposal_id, session, verdict, kind, target, effect_risk AS risk, host, program, again
    FROM (SELECT seq, time, agent, proposal_id, session, verdict, again, effect_kinds, effect_targets, effect_risks,
        effect_hosts, effect_programs FROM holdpoint.chain WHERE ${DECISION})
    ARRAY JOIN effect_kinds AS kind, effect_targets AS target, effect_risks AS effect_risk,
      effect_hosts AS host, effect_programs AS program`,

  verdicts: `SELECT time, agent, proposal_id, verdict, risk, rules FROM holdpoint.chain
    WHERE type = 'decided' AND NOT again
      AND proposal_key NOT IN (SELECT proposal_key FROM holdpoint.chain WHERE ${DECISION} AND again)
    UNION ALL SELECT max(c.time), any(c.agent), any(c.proposal_id),
      argMax(c.verdict, ${ORDER}), argMax(c.risk, ${ORDER}), argMax(c.rules, ${ORDER})
    FROM holdpoint.chain AS c WHERE ${DECISION} AND again GROUP BY proposal_key`,

  proposals: `WITH
      maxIf(${ORDER}, type IN ('requested', 'joined')) AS last_asked,
      maxIf(${ORDER}, type = 'approved') > last_asked AND verdict != 'block' AS is_approved
    SELECT agent, proposal_id,
      min(c.time) AS time,
      max(c.session) AS session,
      max(c.trace_id) AS trace_id,
      ${last("action_kind", "type IN ('proposed', 'modified')")} AS action_kind,
      ${last("summary", "type IN ('proposed', 'modified')")} AS summary,
      ${last("verdict")} AS verdict,
      ${last("risk")} AS risk,
      ${last("rules")} AS rules,
      ${last("effect_kinds")} AS effect_kinds,
      ${last("policy_hash")} AS policy_hash,
      multiIf(
        is_approved, if(${last("actor", "type = 'approved'")} = 'fallback', 'fallback', 'vote'),
        verdict != 'allow', '',
        countIf(type = 'grant_used') > 0, 'grant',
        'rule') AS allowed_by,
      arraySort(groupUniqArrayIf(actor, type = 'voted' AND choice IN ('approve', 'modify'))) AS approvers,
      multiIf(
        countIf(type = 'ended') > 0, anyIf(c.state, type = 'ended'),
        argMax(type, ${ORDER}) = 'started', 'running',
        is_approved, 'approved',
        transform(verdict, ['allow', 'ask'], ['allowed', 'pending'], 'blocked')) AS state,
      multiIf(countIf(type = 'reported') > 0, 'agent', countIf(type = 'finished') > 0, 'executor', '') AS outcome_from,
      anyIfOrNull(JSONExtractInt(data, 'exitCode'), type IN ('reported', 'finished')) AS exit_code,
      maxIfOrNull(c.time, type = 'ended') AS ended_at,
      max(c.imported) AS imported
    FROM holdpoint.chain AS c
    WHERE type IN ('proposed', 'decided', 'modified', 'grant_used', 'requested', 'joined', 'voted', 'approved',
      'started', 'reported', 'finished', 'ended')
    GROUP BY agent, proposal_id
    HAVING countIf(type = 'decided') > 0`,

  // A proposal can be asked about twice, so its events are grouped by how many approvals came before them.
  approvals: `SELECT any(c.agent) AS agent, any(c.proposal_id) AS proposal_id,
      minIf(time, type = 'requested') AS requested_at,
      minIfOrNull(time, type IN ('approved', 'ended')) AS closed_at,
      dateDiff('millisecond', requested_at, closed_at) / 1000 AS wait_seconds,
      multiIf(
        countIf(type = 'approved' AND actor = 'fallback') > 0, 'fallback',
        countIf(type = 'approved') > 0, 'approved',
        countIf(type = 'ended') > 0, anyIf(state, type = 'ended'),
        'pending') AS outcome,
      arraySort(groupUniqArrayIf(actor, type = 'voted' AND choice != '')) AS voters
    FROM (SELECT proposal_key, agent, proposal_id, time, type, actor, state, choice,
        countIf(type = 'approved') OVER (PARTITION BY proposal_key ORDER BY time, seq
          ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS request
      FROM holdpoint.chain
      WHERE type IN ('requested', 'voted', 'approved', 'ended') AND state != 'succeeded'
        AND (type != 'ended' OR proposal_key IN (SELECT proposal_key FROM holdpoint.chain WHERE type = 'requested'))) AS c
    GROUP BY proposal_key, request
    HAVING countIf(type = 'requested') > 0`,

  votes: `SELECT seq, time, agent, proposal_id, actor AS voter,
      JSONExtractString(data, 'choice') AS choice, JSONExtractString(data, 'channel') AS channel,
      CAST(JSONExtractBool(data, 'counted') AS Bool) AS counted, JSONExtractString(data, 'note') AS note
    FROM holdpoint.chain WHERE type = 'voted'`,

  alerts: `SELECT seq, time, agent, proposal_id, JSONExtractString(data, 'kind') AS kind,
      JSONExtractString(data, 'message') AS message, JSONExtractRaw(data, 'evidence') AS evidence
    FROM holdpoint.chain WHERE type = 'alert'`,

  minutes: `SELECT toStartOfMinute(time) AS minute, agent,
      countIf(verdict != '') AS proposals,
      countIf(verdict = 'allow') AS allowed,
      countIf(verdict = 'ask') AS asked,
      countIf(verdict = 'block') AS blocked,
      countIf(verdict = '') AS interruptions
    FROM (SELECT time, agent, verdict FROM holdpoint.verdicts
      UNION ALL SELECT time, agent, '' FROM holdpoint.chain WHERE type = 'requested')
    GROUP BY minute, agent`,
};

export const FIRST_MIGRATION = [
  CHAIN,
  ...Object.entries(VIEWS).map(([name, query]) => `CREATE VIEW IF NOT EXISTS holdpoint.${name} AS ${query}`),
];
