import type { Line, Post, Span } from "#bus";
import { redactAction } from "#effects";
import {
  type Action,
  type Alike,
  andOthers,
  describeAction,
  describeCost,
  describeInput,
  describePlace,
  type Effect,
  groupAlike,
  type RequestDetail,
  type RequestSummary,
  visible,
} from "#protocol";
import { capitalised, plural, quoted } from "./post.ts";

const RISK_TITLES = { dangerous: "Dangerous", warning: "Needs approval", safe: "Needs approval" } as const;
const VOTE_WORDS = { approve: "Approved by", reject: "Rejected by", modify: "Edited by" } as const;
const MOST_VOTES_SHOWN = 8;

/** All that an approval covers, file contents and request bodies included. Only secrets are left out. */
export function wholeAction(raw: Action): string {
  if (raw.kind === "batch") return raw.parts.map(wholeAction).join("\n\n");
  const action = redactAction(raw);
  const parts = [describeAction(action), ...describeInput(action)];
  if (action.kind === "sql" && action.database) parts.unshift(`-- on ${JSON.stringify(action.database)}`);
  if (action.kind === "file" && action.op === "write") parts.push("", action.content);
  if (action.kind === "http") {
    parts.push(...Object.entries(action.headers ?? {}).map(([name, value]) => `${name}: ${value}`));
    if (action.body) parts.push("", action.body);
  }
  return visible(parts.join("\n"));
}

/** The files that it takes instructions from, in one text. Empty if there are none. */
export function filesText({ files }: RequestDetail): string {
  const parts = files.map(({ path, text, note }) => `# ${path}${note ? ` (${note})` : ""}\n${text?.trimEnd() ?? ""}`);
  return visible(parts.join("\n").trimEnd());
}

export function effectSpans({ why, target, kind, place }: Pick<Effect, "why" | "target" | "kind" | "place">): Span[] {
  const what = why.includes(target) ? [quoted(why)] : [quoted(why), ` (${kind}: `, quoted(target, 200), ")"];
  return place ? [...what, ", in ", quoted(describePlace(place), 500)] : what;
}

/** The risky parts, what a rehearsal measured, and a rule that asks for a reason of its own. */
export function riskLines(request: RequestSummary, most: number): Post {
  const { risk, risky, impact, system, unmeasured, execute, confirm, reasons, revised } = request;
  const [worst, ...others] = groupAlike(risky);
  const spans = ({ effect, ...count }: Alike): Span[] => [...effectSpans(effect), andOthers(count)].filter(Boolean);
  const title = `${RISK_TITLES[risk]}${confirm ? " in production" : ""}`;
  const lead = system && impact ? [quoted(impact, 700)] : worst && spans(worst);
  const lines: Post = [lead ? [{ strong: `${title}:` }, " ", ...lead] : [{ strong: title }]];
  if (revised) lines.push([{ strong: "Asked again:" }, " ", quoted(revised.why, 500)]);
  const cost = describeCost(request);
  if (cost) lines.push([{ strong: "Cost:" }, " ", quoted(cost)]);
  if (impact && !system) lines.push([{ strong: "Measured:" }, " ", quoted(impact, 500)]);
  if (execute && unmeasured) lines.push([{ strong: "No preview:" }, " ", quoted(unmeasured, 500)]);
  if (system && worst) lines.push(["It ", ...spans(worst)]);
  lines.push(...others.slice(0, most - 1).map((alike): Line => ["Also: ", ...spans(alike)]));
  const left = others.slice(most - 1).reduce((sum, alike) => sum + alike.others + 1, 0);
  if (left > 0) lines.push([`And ${plural(left, "more risky effect")}.`]);
  const rule = reasons.find(({ message }) => !risky.some(({ why }) => message.includes(why)));
  if (rule) lines.push(["Why it asks: ", quoted(rule.message)]);
  return lines;
}

export function originLines({ agent, onBehalfOf, context, reason, id }: RequestDetail): Post {
  const who: Span[] = ["Agent: ", quoted(agent)];
  if (onBehalfOf) who.push(", for ", quoted(onBehalfOf, 100));
  if (context.cwd) who.push(", in ", quoted(context.cwd, 200));
  if (context.environment) who.push(" (", quoted(context.environment, 100), ")");
  return [who, ...(reason ? [["Its reason: ", quoted(reason, 500)]] : []), ["Request: ", quoted(id)]];
}

export function deadlineLine({ deadline, fallback, needed }: RequestSummary): Line {
  const ending = fallback === "allow" ? "is allowed" : "expires";
  return [`Needs ${plural(needed, "approval")}. Unanswered, it ${ending} `, { time: deadline }, "."];
}

export function voteLines({ votes }: RequestSummary): Post {
  return votes
    .filter(({ lapsed, choice }) => !lapsed || choice === "modify")
    .slice(-MOST_VOTES_SHOWN)
    .map(({ choice, voter, channel, note }) => [
      `${VOTE_WORDS[choice]} `,
      quoted(voter),
      ` (${channel})`,
      ...(note ? [": ", quoted(note)] : []),
    ]);
}

/** An agent that runs its own actions is refused the original, and told to propose the edit. */
export function endedAsEdit({ state, editedBy, votes }: RequestSummary): boolean {
  return state === "rejected" && editedBy !== undefined && votes.length > 0 && votes.at(-1)?.choice !== "reject";
}

/** How the wait ended. */
export function outcomeLine(request: RequestSummary): Line {
  const { state, next } = request;
  if (endedAsEdit(request)) return [{ strong: "Edited." }, " ", quoted(next, 500)];
  if (state === "rejected" || state === "expired" || state === "cancelled" || state === "blocked") {
    return [{ strong: `${capitalised(state)}.` }, " ", quoted(next, 500)];
  }
  const ran = state === "succeeded" || state === "failed" || state === "unknown";
  return [{ strong: state === "allowed" ? "Allowed." : "Approved." }, ...(ran ? [" ", quoted(next, 500)] : [])];
}
