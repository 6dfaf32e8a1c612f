import {
  type Action,
  describeAction,
  describeEffect,
  describeInput,
  type EditPreview,
  type GrantTerms,
  type ListedRequest,
  type OpenedRequest,
  type Preview,
  type RequestSummary,
  type ShownFile,
  UNDO_OUTLOOKS,
} from "#protocol";
import { colours, inline, quote } from "../../output.ts";
import { renderCost, renderEffects, renderFindings, renderReasons, toned } from "../../render.ts";
import { renderChangesBriefly } from "../changes/render.ts";

export const SHORT_DIGEST = 12;

function timeLeft(deadline: string): string {
  const seconds = Math.max(Math.ceil((Date.parse(deadline) - Date.now()) / 1000), 0);
  if (seconds < 90) return `${seconds} s`;
  return seconds < 2 * 3600 ? `${Math.ceil(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

function heading({ id, agent, state, deadline, fallback, production, undo, elevates }: RequestSummary): string {
  const then = fallback === "allow" ? ", then it is allowed" : "";
  const standing = state === "pending" ? `${timeLeft(deadline)} left${then}` : state;
  return `${colours.bold(id)}  ${colours.dim(`from ${elevates?.by ?? agent}, ${standing}${undo ? `; ${UNDO_OUTLOOKS[undo]}` : ""}`)}${production ? `  ${colours.bold(colours.red("production"))}` : ""}`;
}

/** A remote change's consequence and place come before all else. */
function leadLines({ system, impact }: RequestSummary): string[] {
  return system && impact ? [`  ${colours.bold(colours.yellow(inline(impact)))}`] : [];
}

function riskLines({ risky, impact, system, unmeasured, elevates }: RequestSummary): string[] {
  const measured = impact
    ? `  ${colours.bold("measured")}  ${inline(impact)}`
    : `  ${colours.dim(`impact not measured${unmeasured ? `: ${inline(unmeasured)}` : ""}`)}`;
  return [...renderEffects(risky, colours), ...(system || elevates ? [] : [measured])];
}

function progressLines({
  routes,
  editedBy,
  original,
  revised,
  digest,
  uncounted,
  agentRevoked,
}: ListedRequest): string[] {
  const lines = routes
    .filter(({ quorum, users, groups }) => quorum > 1 || users.length + groups.length > 0)
    .map(({ route, quorum, approvedBy, users, groups, tier }) => {
      const who = [...users, ...groups.map((group) => `group ${group}`)].join(", ") || "any approver";
      const sofar = approvedBy.length > 0 ? ` (${approvedBy.join(", ")})` : "";
      return `route ${route}: ${approvedBy.length} of ${quorum} approvals${sofar}, from ${who}${tier > 0 ? ", after escalation" : ""}`;
    });
  if (revised) lines.push(`asked again: ${revised.why} Approve it with --digest ${digest.slice(0, SHORT_DIGEST)}`);
  if (editedBy) lines.push(`edited by ${editedBy}: approve it with --digest ${digest.slice(0, SHORT_DIGEST)}`);
  if (original) lines.push(`the agent had proposed: ${original}`);
  for (const { voter, choice, why } of uncounted)
    lines.push(`${voter}: ${choice}, ${why ? `not counted: ${why}` : "stored and waiting to be counted"}`);
  if (agentRevoked) lines.push("its agent has been revoked");
  return lines.map((line) => `  ${inline(line)}`);
}

function ruleLines(request: RequestSummary): string[] {
  return [...renderCost(request, colours), ...renderReasons(request.reasons, request.risky, colours)];
}

function renderSummary(request: ListedRequest): string {
  const action = `  ${colours.bold(inline(request.summary))}`;
  return [
    heading(request),
    ...leadLines(request),
    action,
    ...riskLines(request),
    ...ruleLines(request),
    ...progressLines(request),
  ].join("\n");
}

/** The first in full, and a line for each of the others. */
export function renderGroup([first, ...others]: ListedRequest[]): string {
  if (!first) return "";
  const intro = `  ${colours.dim(`and ${others.length} more like it, in group ${first.group}:`)}`;
  const rest = others.map(
    ({ id, summary, editedBy, system, impact, cost }) =>
      `    ${id}  ${inline(system ? `${impact}: ${summary}` : summary)}${cost ? ` (cost ${cost})` : ""}${editedBy ? " (edited)" : ""}`,
  );
  return [renderSummary(first), ...(others.length > 0 ? [intro, ...rest] : [])].join("\n");
}

/** Every part of the action, unshortened. */
function actionText(action: Action): string {
  if (action.kind === "batch") return action.parts.map(actionText).join("\n\n");
  const parts = [describeAction(action), ...describeInput(action)];
  if ("content" in action) parts.push(action.content);
  if (action.kind === "sql" && action.database) parts.push(`(on the database ${action.database})`);
  if (action.kind === "http") {
    parts.push(...Object.entries(action.headers ?? {}).map(([name, value]) => `${name}: ${value}`));
    if (action.body) parts.push("", action.body);
  }
  return parts.join("\n");
}

function fileLines({ path, text, note }: ShownFile): string[] {
  const title = `${colours.dim("follows")} ${inline(path)}${note ? `  ${colours.dim(inline(note))}` : ""}`;
  return [title, ...(text ? quote(text.trimEnd()) : [])];
}

export function renderDetail(request: OpenedRequest, changes: Preview | undefined): string {
  const { context, reason, onBehalfOf, votes } = request;
  const facts = { in: context.cwd, environment: context.environment, for: onBehalfOf, "agent says": reason };
  const said = votes.map(({ voter, choice, note, lapsed, revoked }) =>
    inline(`${voter}${revoked ? " (revoked)" : ""}: ${choice}${note ? `, "${note}"` : ""}${lapsed ? " (lapsed)" : ""}`),
  );
  return [
    // Files and the diff come first, so that however long they are, the rest stays on the screen beside the prompt.
    ...request.files.flatMap(fileLines),
    ...(changes ? [renderChangesBriefly(request.id, changes), ""] : []),
    heading(request),
    ...leadLines(request),
    ...riskLines(request),
    ...quote(actionText(request.action)),
    ...Object.entries(facts).flatMap(([name, text]) => (text ? `  ${colours.dim(`${name}:`)} ${inline(text)}` : [])),
    ...ruleLines(request),
    ...said.map((line) => `  ${line}`),
    ...progressLines(request),
  ].join("\n");
}

/** What a counted vote has led to. */
export function renderOutcome(request: RequestSummary): string {
  const { id, state, needed, next, votes } = request;
  const last = votes.at(-1)?.choice;
  if (/^(?:pending|running)$/.test(state) && request.revised && votes.at(-1)?.lapsed)
    return `${colours.yellow("changed")}  ${id}\n  ${inline(request.revised.why)} Nothing ran. Read it again: holdpoint pending ${id}`;
  if (state === "pending") return `${colours.yellow("counted")}  ${id} still needs ${needed} to approve`;
  if (state === "succeeded" && request.elevates) return `${toned("approved", colours)}  ${id}\n  ${inline(next)}`;
  if (state === "blocked" || last === "modify") return `${toned(state, colours)}  ${id}\n  ${inline(next)}`;
  return `${toned(last === "reject" ? "rejected" : "approved", colours)}  ${id}`;
}

export function renderEditPreview(preview: EditPreview): string {
  const verdict = `${colours.bold(toned(preview.verdict, colours))}  ${inline(preview.summary)}`;
  return [verdict, ...renderFindings(preview, colours)].join("\n");
}

export function renderGrant({
  agent,
  session,
  workspace,
  environment,
  command,
  covers,
  expiresAt,
  uses,
}: GrantTerms): string {
  const bounds = [
    workspace && `in ${workspace}`,
    environment && `in the environment ${environment}`,
    session && `in the session ${session}`,
    command && `for what \`${command}\` sends`,
    uses && (uses === 1 ? "once" : `${uses} times`),
    expiresAt ? `for ${timeLeft(expiresAt)}` : "until revoked",
  ];
  return [
    inline(`Allows ${agent}, ${bounds.filter(Boolean).join(", ")}:`),
    ...covers.map(
      ({ risk, kind, target, ...effect }) =>
        `  ${toned(risk, colours)}  ${inline(`${kind} on ${target}: ${describeEffect(effect)}`)}`,
    ),
  ].join("\n");
}
