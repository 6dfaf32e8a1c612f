// The first migration. There is one table, so an insert is whole or absent, and no count can drift from the chain.

const PARSED = `JSONExtract(data, 'Tuple(
  verdict String, risk String, policyHash String, state String, summary String, digest String,
  voter String, \`by\` String, choice String, counted Bool, action Tuple(kind String, server String, name String),
  reasons Array(Tuple(rule String)),
  effects Array(Tuple(kind String, target String, risk String, host String, program String)))')`.replace(/\s+/g, " ");

const field = (...path: string[]): string => path.reduce((tuple, name) => `tupleElement(${tuple}, '${name}')`, PARSED);
const WORD = "LowCardinality(String)";

/** Fields of `data` that are also kept as columns, for speed. Verifying works them out again. */
export const DERIVED: Record<string, [type: string, expression: string]> = {
  bytes: ["UInt32", "length(data)"],
  imported: ["Bool", "startsWith(id, 'import:')"],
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
  effect_kinds: [`Array(${WORD})`, field("effects", "kind")],
  effect_targets: ["Array(String)", field("effects", "target")],
  effect_risks: [`Array(${WORD})`, field("effects", "risk")],
  effect_hosts: [`Array(${WORD})`, field("effects", "host")],
  effect_programs: [`Array(${WORD})`, field("effects", "program")],
  state: [WORD, field("state")],
  actor: [WORD, `concat(${field("voter")}, ${field("by")})`],
  choice: [WORD, `if(${field("counted")}, ${field("choice")}, '')`],
};

// Sorted by type first, so that a rare type is found without reading the common ones.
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
  ${Object.entries(DERIVED)
    .map(([name, [type, expression]]) => `${name} ${type} MATERIALIZED ${expression}`)
    .join(",\n")},
  INDEX by_time time TYPE minmax GRANULARITY 1,
  INDEX by_id id TYPE bloom_filter(0.001) GRANULARITY 1,
  INDEX by_proposal proposal_id TYPE bloom_filter(0.001) GRANULARITY 1,
  INDEX by_session session TYPE bloom_filter(0.001) GRANULARITY 1
) ENGINE = MergeTree PARTITION BY toYYYYMM(recorded) ORDER BY (type, seq)
SETTINGS index_granularity = 2048, non_replicated_deduplication_window = 10000,
  fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60`;

const VIEWS = {
  events: `SELECT seq, id, time, recorded, type, agent, proposal_id, session, trace_id, imported, data
    FROM holdpoint.chain`,

  decisions: `SELECT seq, time, agent, proposal_id, session, verdict, risk, rules, policy_hash,
      effect_kinds, effect_targets, imported
    FROM holdpoint.chain WHERE type = 'decided'`,

  effects: `SELECT seq, time, agent, proposal_id, session, verdict, kind, target, effect_risk AS risk, host, program
    FROM (SELECT seq, time, agent, proposal_id, session, verdict, effect_kinds, effect_targets, effect_risks,
        effect_hosts, effect_programs FROM holdpoint.chain WHERE type = 'decided')
    ARRAY JOIN effect_kinds AS kind, effect_targets AS target, effect_risks AS effect_risk,
      effect_hosts AS host, effect_programs AS program`,

  proposals: `SELECT agent, proposal_id,
      min(c.time) AS time,
      max(c.session) AS session,
      max(c.trace_id) AS trace_id,
      anyIf(c.action_kind, type = 'proposed') AS action_kind,
      argMaxIf(c.summary, seq, type IN ('proposed', 'modified')) AS summary,
      argMaxIf(c.verdict, seq, type IN ('decided', 'modified')) AS verdict,
      argMaxIf(c.risk, seq, type IN ('decided', 'modified')) AS risk,
      argMaxIf(c.rules, seq, type IN ('decided', 'modified')) AS rules,
      argMaxIf(c.effect_kinds, seq, type IN ('decided', 'modified')) AS effect_kinds,
      argMaxIf(c.policy_hash, seq, type IN ('decided', 'modified')) AS policy_hash,
      multiIf(
        countIf(type = 'approved') > 0, if(anyIf(actor, type = 'approved') = 'fallback', 'fallback', 'vote'),
        verdict != 'allow', '',
        countIf(type = 'grant_used') > 0, 'grant',
        'rule') AS allowed_by,
      arraySort(groupUniqArrayIf(actor, type = 'voted' AND choice IN ('approve', 'modify'))) AS approvers,
      multiIf(
        countIf(type = 'ended') > 0, anyIf(c.state, type = 'ended'),
        argMax(type, seq) = 'started', 'running',
        countIf(type = 'approved') > 0, 'approved',
        transform(verdict, ['allow', 'ask'], ['allowed', 'pending'], 'blocked')) AS state,
      multiIf(countIf(type = 'reported') > 0, 'agent', countIf(type = 'finished') > 0, 'executor', '') AS outcome_from,
      anyIfOrNull(JSONExtractInt(data, 'exitCode'), type IN ('reported', 'finished')) AS exit_code,
      maxIfOrNull(c.time, type = 'ended') AS ended_at,
      max(c.imported) AS imported
    FROM holdpoint.chain AS c
    WHERE type IN ('proposed', 'decided', 'modified', 'grant_used', 'voted', 'approved', 'started', 'reported',
      'finished', 'ended')
    GROUP BY agent, proposal_id
    HAVING countIf(type = 'decided') > 0`,

  approvals: `SELECT agent, proposal_id,
      minIf(time, type = 'requested') AS requested_at,
      minIfOrNull(time, type IN ('approved', 'ended')) AS closed_at,
      dateDiff('millisecond', requested_at, closed_at) / 1000 AS wait_seconds,
      multiIf(
        countIf(type = 'approved' AND actor = 'fallback') > 0, 'fallback',
        countIf(type = 'approved') > 0, 'approved',
        countIf(type = 'ended') > 0, anyIf(state, type = 'ended'),
        'pending') AS outcome,
      arraySort(groupUniqArrayIf(actor, type = 'voted' AND choice != '')) AS voters
    FROM holdpoint.chain
    WHERE type IN ('requested', 'voted', 'approved', 'ended') AND state != 'succeeded'
    GROUP BY agent, proposal_id
    HAVING countIf(type = 'requested') > 0`,

  votes: `SELECT seq, time, agent, proposal_id, actor AS voter,
      JSONExtractString(data, 'choice') AS choice, JSONExtractString(data, 'channel') AS channel,
      CAST(JSONExtractBool(data, 'counted') AS Bool) AS counted, JSONExtractString(data, 'note') AS note
    FROM holdpoint.chain WHERE type = 'voted'`,

  alerts: `SELECT seq, time, agent, proposal_id, JSONExtractString(data, 'kind') AS kind,
      JSONExtractString(data, 'message') AS message, JSONExtractRaw(data, 'evidence') AS evidence
    FROM holdpoint.chain WHERE type = 'alert'`,

  minutes: `SELECT toStartOfMinute(time) AS minute, agent,
      countIf(type = 'proposed') AS proposals,
      countIf(type = 'decided' AND verdict = 'allow') AS allowed,
      countIf(type = 'decided' AND verdict = 'ask') AS asked,
      countIf(type = 'decided' AND verdict = 'block') AS blocked,
      countIf(type = 'requested') AS interruptions
    FROM holdpoint.chain WHERE type IN ('proposed', 'decided', 'requested') GROUP BY minute, agent`,
};

export const FIRST_MIGRATION = [
  CHAIN,
  ...Object.entries(VIEWS).map(([name, query]) => `CREATE VIEW IF NOT EXISTS holdpoint.${name} AS ${query}`),
];
