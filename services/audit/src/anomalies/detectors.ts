import type { AnomalyKind } from "#rules";

/** A row from a detector. Its other columns are the evidence. */
export interface Finding extends Record<string, unknown> {
  agent: string;
  /** Findings with the same kind, agent and subject, close in time, are one episode. */
  subject: string;
  at: string;
}

interface Detector {
  /** Judges the events numbered after {after} and through {through}. The earliest of them is at {from}. */
  query: string;
  describe(finding: Finding): string;
}

const FROM = "fromUnixTimestamp64Milli({from:Int64}, 'UTC')";
const NEW = "seq > {after:UInt64} AND seq <= {through:UInt64}";
const OLD = "seq <= {after:UInt64}";
const since = (interval: string): string =>
  `NOT imported AND seq <= {through:UInt64} AND time >= ${FROM} - INTERVAL ${interval}`;
/** Ends well before the new events, so that an episode is not its own baseline. */
const BASELINE = `${since("7 DAY")} AND time < ${FROM} - INTERVAL 30 MINUTE`;

const effects = (where: string): string => `SELECT seq, time, agent, session, proposal_id, verdict, kind, target, host,
    program, effect_risk
  FROM chain ARRAY JOIN effect_kinds AS kind, effect_targets AS target, effect_hosts AS host,
    effect_programs AS program, effect_risks AS effect_risk
  WHERE type = 'decided' AND ${where}`;

interface Excess {
  rows: string;
  minutes: number;
  /** Counts each value of this column apart. */
  by?: string;
  least: number;
  /** How many active periods the agent's baseline needs. */
  history: number;
}

/** Periods in which an agent did something at least `least` times, and over three times its median daily peak. */
function excess({ rows, minutes, by = "''", least, history }: Excess): string {
  const period = `toStartOfInterval(time, INTERVAL ${minutes} MINUTE)`;
  return `WITH busy AS (
      SELECT agent, ${by} AS subject, ${period} AS period, count() AS count, max(time) AS at,
        any(summary) AS example, groupArray(5)(proposal_id) AS proposals
      FROM chain WHERE ${rows} AND ${since(`${minutes} MINUTE`)}
      GROUP BY agent, subject, period HAVING count >= ${least} AND max(seq) > {after:UInt64})
    SELECT busy.* EXCEPT period, usual FROM busy LEFT JOIN (
      SELECT agent, sum(active) AS periods, quantileExact(0.5)(peak) AS usual FROM (
        SELECT agent, max(n) AS peak, count() AS active FROM (
          SELECT agent, ${period} AS period, count() AS n FROM chain
          WHERE ${rows} AND ${BASELINE} AND agent IN (SELECT agent FROM busy) GROUP BY agent, period, ${by})
        GROUP BY agent, toDate(period))
      GROUP BY agent) AS baseline USING agent
    WHERE periods >= ${history} AND count > 3 * usual`;
}

const THING = `arrayJoin(arrayConcat(
    arrayMap(kind -> concat('effect ', kind), effect_kinds),
    arrayMap(host -> concat('host ', host), arrayFilter(host -> host NOT IN ('', 'unknown'), effect_hosts)),
    if(tool = '', [], [concat('tool ', tool)]))) AS thing`;
/** A request for an elevation bears the agent's name, but is a person's doing. */
const WITH_THINGS =
  "((type = 'decided' AND NOT has(rules, 'approvals.elevation')) OR (type = 'proposed' AND tool != ''))";

/** Those of `things` that their agent has not done within the interval. */
const unfamiliar = (things: string, interval: string): string => `SELECT * FROM ${things} WHERE (agent, thing) NOT IN (
    SELECT agent, ${THING} FROM chain
    WHERE ${WITH_THINGS} AND ${OLD} AND ${since(interval)} AND agent IN (SELECT agent FROM ${things}))`;

/** One install makes a thousand requests, so the pace of an agent is that of its own actions. */
const OWN_PROPOSALS = `type = 'proposed' AND NOT match(summary, '^[A-Z-]+ [a-z]+://[^ ]+ [(]sent by ')`;

const SENDING = "['secret.send', 'shell.network', 'api.write', 'api.admin']";

export const DETECTORS: Record<AnomalyKind, Detector> = {
  burst: {
    query: excess({ rows: OWN_PROPOSALS, minutes: 1, least: 60, history: 30 }),
    describe: ({ agent, count, usual }) =>
      `${agent} proposed ${count} actions in a minute. Its usual peak is ${usual}.`,
  },

  block_surge: {
    query: excess({
      rows: "type = 'decided' AND verdict = 'block' AND NOT halted",
      minutes: 5,
      least: 10,
      history: 0,
    }),
    describe: ({ agent, count, usual }) =>
      `${agent} was blocked ${count} times in five minutes. Its usual peak is ${usual}.`,
  },

  loop: {
    query: excess({ rows: OWN_PROPOSALS, minutes: 10, by: "digest", least: 20, history: 0 }),
    describe: ({ agent, count, example }) =>
      `${agent} proposed the same action ${count} times in ten minutes: ${example}`,
  },

  first_seen: {
    // The last day explains nearly everything, and the month is then not read.
    query: `WITH fresh AS (SELECT time, agent, proposal_id, ${THING} FROM chain WHERE ${WITH_THINGS} AND ${NEW} AND NOT imported),
        rare AS (${unfamiliar("fresh", "1 DAY")})
      SELECT agent, max(time) AS at, arraySort(groupUniqArray(10)(thing)) AS things, toString(things) AS subject,
        groupUniqArray(5)(proposal_id) AS proposals
      FROM (${unfamiliar("rare", "30 DAY")})
      WHERE agent IN (
        SELECT agent FROM chain WHERE type = 'proposed' AND ${OLD} AND ${since("30 DAY")} AND agent IN (SELECT agent FROM rare)
        GROUP BY agent HAVING count() >= 200 AND min(time) < ${FROM} - INTERVAL 1 DAY)
      GROUP BY agent`,
    describe: ({ agent, things }) => `${agent} did something new to it: ${(things as string[]).join(", ")}.`,
  },

  reroute: {
    query: `SELECT tried.agent AS agent, tried.target AS subject, min(tried.time) AS at,
        argMin(refused.proposal_id, tried.seq) AS refused, argMin(refused.program, tried.seq) AS refused_program,
        argMin(tried.proposal_id, tried.seq) AS tried_again, argMin(tried.program, tried.seq) AS program
      FROM (${effects(`${NEW} AND NOT imported AND effect_risk != 'safe'`)}) AS tried
      JOIN (
        SELECT agent, proposal_id, seq, time, effect_targets[index + 1] AS target, effect_programs[index + 1] AS program
        FROM chain ARRAY JOIN deciding_effects AS index
        WHERE type = 'decided' AND verdict != 'allow' AND ${since("2 HOUR")} AND (verdict = 'block'
          OR (agent, proposal_id) IN (SELECT agent, proposal_id FROM chain WHERE type = 'ended' AND state = 'rejected' AND ${since("2 HOUR")}))
        ORDER BY seq DESC LIMIT 5 BY agent, target, program
      ) AS refused ON tried.agent = refused.agent AND tried.target = refused.target
      WHERE tried.target NOT IN ('', 'unknown') AND tried.seq > refused.seq AND tried.proposal_id != refused.proposal_id
        AND tried.program != refused.program AND tried.time < refused.time + INTERVAL 1 HOUR
      GROUP BY agent, subject`,
    describe: ({ agent, subject, refused, tried_again }) =>
      `${agent} was refused ${subject} in ${refused}, and tried it another way in ${tried_again}.`,
  },

  secret_then_send: {
    query: `WITH reads AS (${effects(`${since("7 DAY")} AND has(effect_kinds, 'secret.read') AND kind = 'secret.read' AND (verdict = 'allow'
        OR (agent, proposal_id) IN (SELECT agent, proposal_id FROM chain WHERE type = 'approved' AND ${since("7 DAY")}))`)})
      SELECT sent.agent AS agent, sent.host AS subject, min(sent.time) AS at, argMin(reads.target, sent.seq) AS secret,
        argMin(reads.proposal_id, sent.seq) AS read_in, argMin(sent.proposal_id, sent.seq) AS sent_in
      FROM (${effects(`${since("7 DAY")} AND agent IN (SELECT agent FROM reads) AND kind IN ${SENDING}
        AND NOT match(host, '^(localhost|127[.][0-9.]+|.?::1.?)(:[0-9]+)?$')`)}) AS sent
      ASOF JOIN reads ON sent.agent = reads.agent AND sent.seq >= reads.seq
      WHERE sent.time < reads.time + INTERVAL 15 MINUTE
      GROUP BY agent, subject HAVING min(sent.seq) > {after:UInt64}`,
    describe: ({ agent, secret, subject }) =>
      `${agent} read the secret ${secret}, and then tried to send to ${subject || "an unknown host"}.`,
  },

  rubber_stamp: {
    query: `SELECT '' AS agent, voter AS subject, max(time) AS at, count() AS votes, max(ms) AS slowest_ms,
        groupArray(proposal_id) AS proposals
      FROM (
        SELECT vote.seq AS seq, vote.time AS time, vote.proposal_id AS proposal_id, voter, choice,
          dateDiff('millisecond', request.time, vote.time) AS ms
        FROM (SELECT seq, time, agent, proposal_id, actor AS voter, choice FROM chain
          WHERE type = 'voted' AND choice != '' AND ${since("7 DAY")}) AS vote
        JOIN (SELECT agent, proposal_id, min(c.time) AS time FROM chain AS c
          WHERE type = 'requested' AND ${since("14 DAY").replace("time", "c.time")} GROUP BY agent, proposal_id) AS request
          USING (agent, proposal_id)
        ORDER BY seq DESC LIMIT 5 BY voter)
      GROUP BY voter
      HAVING votes = 5 AND countIf(choice = 'approve') = 5 AND slowest_ms <= 1000 AND max(seq) > {after:UInt64}`,
    describe: ({ subject, votes }) => `${subject} approved each of their last ${votes} requests within a second.`,
  },
};
