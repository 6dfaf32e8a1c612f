import {
  type AuditReply,
  clip,
  describePlace,
  describePolicyChange,
  type ProposalRow,
  type Rows,
  type SessionRow,
  type StoredEvent,
  type Verification,
} from "#protocol";
import { colours, inline, quote, table } from "../../output.ts";

const clock = (time = ""): string => time.slice(0, 19).replace("T", " ");

export function headedTable(heading: string[], rows: string[][]): string {
  const [first = "", ...lines] = table([heading, ...rows].map((row) => row.map(inline)));
  return [colours.bold(first), ...lines].join("\n");
}

export function renderRows(rows: Rows): string {
  if (!rows[0]) return "No rows.";
  const cell = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  return headedTable(
    Object.keys(rows[0]),
    rows.map((row) => Object.values(row).map(cell)),
  );
}

export function renderVerification({
  ok,
  events,
  first,
  from,
  to,
  checkpoints,
  unsigned,
  problem,
  restores = [],
}: Verification): string {
  const covered = events > 0 ? `events ${first} to ${first + events - 1}` : "no events";
  if (!ok) return `${colours.red("broken")}  ${problem}\n  The hashes hold for ${covered}.`;
  const facts = table([
    ["Period", events > 0 ? `${clock(from)} to ${clock(to)} UTC, ${covered}` : "none"],
    ["Checkpoints", `${checkpoints} matched`],
    ["Unsigned tail", unsigned > 0 ? `${unsigned} events, for which no checkpoint vouches` : "none"],
    ...restores.map(({ restoredAt, backedUpAt, after, givenUp }) => [
      "Restored",
      `${clock(restoredAt)}, from the backup of ${clock(backedUpAt)}${
        givenUp > 0
          ? `. It gave up the events that had followed ${after}, and with them ${givenUp} of the checkpoints`
          : ""
      }`,
    ]),
  ]);
  return [`${colours.green("intact")}  ${events} events`, ...facts.map((line) => `  ${line}`)].join("\n");
}

const UNDONE = { whole: ", then undone", partly: ", then partly undone", "": "" };

function outcomeOf({ state, outcome_from, imported, undone }: ProposalRow): string {
  return `${state}${outcome_from === "agent" ? " (reported by the agent)" : ""}${imported ? " (imported)" : ""}${UNDONE[undone]}`;
}

function allowerOf({ allowed_by, approvers, edited_by, rules }: ProposalRow): string {
  const names: Record<string, string[]> = { vote: approvers, edit: [edited_by], rule: rules };
  return [allowed_by || "nobody", names[allowed_by]?.join(", ")].filter(Boolean).join(": ");
}

export function renderSessions(rows: SessionRow[]): string {
  if (rows.length === 0) return "No session matches.";
  return headedTable(
    ["began (UTC)", "last action", "agent", "session", "actions", "asked", "blocked"],
    rows.map((row) => [
      clock(row.began),
      clock(row.latest),
      row.agent,
      row.session,
      ...[row.actions, row.asked, row.blocked].map(String),
    ]),
  );
}

export function renderPolicies(changes: AuditReply<"policies">["changes"]): string {
  const blocks = changes.map(({ time, data, diff }) =>
    [
      colours.bold(
        inline(`${clock(time)} UTC  ${String(data.policyHash).slice(0, 12)}  ${describePolicyChange(data)}`),
      ),
      ...(data.text ? quote(diff ?? String(data.text).trimEnd()) : []),
    ].join("\n"),
  );
  return blocks.join("\n\n") || "No change of policy matches.";
}

export function renderProposals(rows: ProposalRow[]): string {
  if (rows.length === 0) return "No proposal matches.";
  return headedTable(
    ["time (UTC)", "id", "agent", "allowed by", "outcome", "action"],
    rows.map((row) => [
      clock(row.time),
      row.proposal_id,
      row.agent,
      allowerOf(row),
      outcomeOf(row),
      row.original
        ? `${clip(row.original, 100)}  (edited by ${row.edited_by} to: ${clip(row.summary, 100)})`
        : clip(row.summary, 100),
    ]),
  );
}

export function renderExplanation(proposal: AuditReply<"proposal">): string {
  const effects = proposal.effects.map(
    ({ kind, target, risk, place }) => `${kind} ${target} (${risk})${place ? `, in ${describePlace(place)}` : ""}`,
  );
  const unapplied = proposal.events.findLast(({ type }) => type === "finished")?.data.why;
  const facts = [
    ["Agent", `${proposal.agent}${proposal.session && `, session ${proposal.session}`}`],
    ["Action", proposal.summary],
    ...(proposal.original ? [["Proposed as", proposal.original]] : []),
    ...[...new Set(effects)].map((effect, index) => [index ? "" : "Effects", effect]),
    ["Outcome", `${outcomeOf(proposal)}${unapplied ? `. ${unapplied}` : ""}`],
    ["Trace", proposal.trace_id],
  ];
  const lines = table(facts.map((fact) => fact.map(inline))).map((line) => `  ${line}`);
  return [
    colours.bold(inline(proposal.answer)),
    ...lines,
    ...(proposal.error ? ["  Error", ...quote(proposal.error)] : []),
    "",
    renderTimeline(proposal.events),
  ].join("\n");
}

type Data = StoredEvent["data"];
const rulesOf = (data: Data): string => [...new Set((data.reasons as Data[]).map(({ rule }) => rule))].join(", ");
const whyNot = ({ verdict, reasons }: Data): string =>
  verdict === "allow" ? "" : `. ${(reasons as Data[])[0]?.message ?? ""}`;

const costOf = ({ cost }: Data): string => (cost === undefined ? "" : `, cost ${cost}`);

const TELLINGS: Record<string, (data: Data) => string> = {
  proposed: (data) => `${data.summary}${data.reason ? `  (its reason: ${data.reason})` : ""}`,
  decided: (data) =>
    `${data.again ? "again: " : ""}${data.verdict}, ${data.risk}${costOf(data)}: ${rulesOf(data)}${whyNot(data)}`,
  rehearsed: (data) => String(data.impact),
  finished: (data) =>
    String(data.why ?? `exit code ${data.exitCode}${data.limit ? `, ended by the limit on ${data.limit}` : ""}`),
  undone: (data) => `by ${data.by}: ${data.impact}${data.lost ? `. ${data.lost}` : ""}`,
  modified: (data) => `by ${data.by} to: ${data.summary} (${data.verdict}${costOf(data)})`,
  voted: (data) =>
    `${data.voter}: ${data.choice} through ${data.channel}${data.counted ? "" : ` (not counted: ${data.why})`}${data.note ? `, "${data.note}"` : ""}`,
  approved: (data) =>
    `by ${(data.approvers as string[] | undefined)?.join(" and ") || String(data.by).replace("_", " ")}${costOf(data)}`,
  revised: (data) => String(data.why),
  reported: (data) =>
    `exit code ${data.exitCode}, by the agent's own word${data.counts ? `. ${(data.counts as Data).summary}` : ""}`,
  ended: (data) => `${data.state}: ${data.why}`,
  alert: (data) => `${data.kind}: ${data.message}`,
};

function tell({ type, data }: StoredEvent): string {
  const plain = Object.entries(data).filter(
    ([name, value]) => typeof value !== "object" && !/hash|digest|^run$/i.test(name),
  );
  return TELLINGS[type]?.(data) ?? plain.map(([name, value]) => `${name} ${value}`).join(", ");
}

export function renderTimeline(events: StoredEvent[]): string {
  return headedTable(
    ["time (UTC)", "agent", "proposal", "event", ""],
    events.map((event) => [
      clock(event.time),
      event.agent,
      event.proposal_id,
      `${event.type}${event.imported ? " (imported)" : ""}`,
      clip(tell(event), 300),
    ]),
  );
}
