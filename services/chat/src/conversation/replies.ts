import type { Line, Post } from "#bus";
import type { ProposalRecord } from "#lifecycle";
import type { ChatPlatform, RequestSummary, Result, Ruling, Stop } from "#protocol";
import { describeStopTarget } from "#protocol";
import { capitalised, code, plural, quoted } from "../post.ts";

const MOST_LISTED = 10;
const MOST_REASONS = 3;
const OUTPUT_LENGTH = 2200;
const ERROR_LENGTH = 700;

export function helpReply(platform: ChatPlatform): Post {
  const prefix = platform === "slack" ? "/holdpoint " : "/";
  const entries = [
    ["pending", "the requests that wait for an answer"],
    ["status [ID]", "how Holdpoint stands, or one proposal"],
    ["check COMMAND", "whether it would be allowed"],
    ["run COMMAND", "run it in the agent's workspace"],
    ["ask WORDS", "hand a request to the agent"],
    ...(platform === "slack" ? [["stop AGENT", "stop an agent at once"]] : []),
  ];
  return [
    ...entries.map(([usage, meaning]): Line => [{ quoted: `${prefix}${usage}` }, ` ${meaning}`]),
    ["You can also just send a command, or say what you need."],
  ];
}

/** Like requests share a line. */
export function pendingReply(requests: RequestSummary[]): Post {
  if (requests.length === 0) return [["No request is waiting."]];
  const groups = new Map<string, { first: RequestSummary; count: number }>();
  for (const request of requests) {
    const key = `${request.agent} ${request.group}`;
    const { first = request, count = 0 } = groups.get(key) ?? {};
    groups.set(key, { first, count: count + 1 });
  }
  const listed = [...groups.values()].slice(0, MOST_LISTED);
  const unlisted = requests.length - listed.reduce((sum, { count }) => sum + count, 0);
  return [
    [{ strong: `${plural(requests.length, "request")} waiting` }],
    ...listed.map(
      ({ first: { id, agent, risk, summary, deadline }, count }): Line => [
        ...["• ", quoted(summary, 120), ` (${risk}) by `, quoted(agent), ", until ", { time: deadline }, ": "],
        ...[quoted(id), count > 1 ? ` and ${count - 1} like it` : ""],
      ],
    ),
    ...(unlisted > 0 ? [[`And ${unlisted} more. holdpoint pending lists them all.`]] : []),
  ];
}

export function overviewReply(stops: Stop[], agent: string | undefined): Post {
  return [
    [{ strong: "Holdpoint is running." }],
    agent ? ["Requests from here go to the agent ", quoted(agent), "."] : ["No agent takes requests from here."],
    ...stops
      .slice(0, MOST_LISTED)
      .map((stop): Line => [stop.kind === "stop" ? "Stopped: " : "Paused: ", quoted(describeStopTarget(stop))]),
    ...(stops.length > MOST_LISTED ? [[`And ${stops.length - MOST_LISTED} more stops.`]] : []),
  ];
}

function reasonLines({ reasons }: Ruling): Post {
  return [...new Set(reasons.map(({ message }) => message))].slice(0, MOST_REASONS).map((why) => [quoted(why, 500)]);
}

export function checkReply(subject: string, ruling: Ruling): Post {
  const verdict = {
    allow: "Yes, it would be allowed.",
    ask: "It would need approval.",
    block: "No, it would be blocked.",
  };
  return [
    [{ strong: verdict[ruling.verdict] }, " Nothing ran."],
    code(subject, 500),
    ...(ruling.verdict === "allow" ? [] : reasonLines(ruling)),
    ...(ruling.verdict === "block" ? [[quoted(ruling.next, 500)]] : []),
  ];
}

/** Never with its output, which belongs to whoever proposed it. */
export function statusReply({ id, agent, state, summary, ruling }: ProposalRecord): Post {
  return [
    [quoted(id), " by ", quoted(agent), " is ", { strong: state }, "."],
    code(summary, 1100),
    [quoted(ruling.next, 500)],
  ];
}

export function waitingReply({ id, summary, ruling }: ProposalRecord): Post {
  return [[{ strong: "Waiting for approval:" }, " ", quoted(id)], code(summary, 500), ...reasonLines(ruling)];
}

function outputLines({ stdout, stderr, truncated }: Result): Post {
  const lines = [code(stdout.trimEnd(), OUTPUT_LENGTH), code(stderr.trimEnd(), ERROR_LENGTH)].filter(
    (line) => "code" in line && line.code.trim(),
  );
  return [
    ...(lines.length > 0 ? lines : [["There was no output."]]),
    ...(truncated ? [["Some output was dropped."]] : []),
  ];
}

export function endingReply({ state, summary, ruling, execute, agent }: ProposalRecord, result?: Result): Post {
  if (result && (state === "succeeded" || state === "failed")) {
    const outcome = { strong: state === "succeeded" ? "Done:" : `Failed with exit code ${result.exitCode}:` };
    const reporter = execute ? [] : [[quoted(agent), " reports:"]];
    return [[outcome, " ", quoted(summary)], ...reporter, ...outputLines(result)];
  }
  const why = state === "blocked" ? reasonLines(ruling) : [];
  const title = state === "unknown" ? "Outcome unknown:" : `${capitalised(state)}:`;
  return [[{ strong: title }, " ", quoted(summary)], ...why, [quoted(ruling.next, 500)]];
}
