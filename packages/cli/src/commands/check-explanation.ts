import { describeEffect, type Effect, type Ruling } from "#protocol";
import { describeDuration, type Flow, type Tier } from "#rules";
import { type Colours, inline } from "../output.ts";
import { renderCost, toned } from "../render.ts";

const RISK_WIDTH = "dangerous".length;

function effectLines(ruling: Ruling, index: number, made: Effect, kindWidth: number, colours: Colours): string[] {
  const risk = toned(made.risk, colours, made.risk.padEnd(RISK_WIDTH));
  const note = (label: string, text: string): string =>
    `    ${" ".repeat(RISK_WIDTH)}  ${colours.dim(label)} ${inline(text)}`;
  const rules = ruling.verdict === "allow" ? [] : ruling.reasons.filter(({ effect }) => effect === index);
  return [
    `    ${risk}  ${made.kind.padEnd(kindWidth)}  ${inline(describeEffect(made))}`,
    ...rules.map(({ rule, message }) =>
      note(`rule ${inline(rule)}:`, message.replace(`This ${describeEffect(made)}. `, "")),
    ),
    ...(made.safer && made.risk === "dangerous" ? [note("safer:", made.safer)] : []),
  ];
}

function whoAnswers({ after, users, groups }: Tier): string {
  const who = [...users, ...groups.map((group) => `group ${group}`)].join(", ") || "any approver";
  return after > 0 ? `after ${describeDuration(after * 1000)} also ${who}` : who;
}

function routeLine({ route, quorum, tiers }: Flow, colours: Colours): string {
  const terms = `${route}: ${quorum} ${quorum === 1 ? "approval" : "approvals"} from ${tiers.map(whoAnswers).join("; ")}`;
  return `  ${colours.dim("route")} ${inline(terms)}`;
}

/** The verdict, then each part of the command with its effects, the rules that decided and any safer way. */
export function explain(ruling: Ruling, colours: Colours, routes: Flow[] = []): string {
  const parts = new Map<string, string[]>();
  const kindWidth = ruling.effects.reduce((widest, { kind }) => Math.max(widest, kind.length), 0);
  ruling.effects.forEach((made, index) => {
    const lines = parts.get(made.part ?? "") ?? [];
    lines.push(...effectLines(ruling, index, made, kindWidth, colours));
    parts.set(made.part ?? "", lines);
  });
  const general = ruling.reasons.filter(({ effect }) => effect === undefined || ruling.verdict === "allow");
  const rules = new Map(
    general.map(({ rule, message, effect }) => [rule, effect === undefined ? `: ${inline(message)}` : ""]),
  );
  return [
    colours.bold(toned(ruling.verdict, colours)),
    ...[...parts].flatMap(([part, lines]) => [`  ${colours.bold(inline(part || "the whole command"))}`, ...lines]),
    ...[...rules].map(([rule, message]) => `  ${colours.dim("rule")} ${inline(rule)}${message}`),
    ...renderCost(ruling, colours),
    ...routes.map((route) => routeLine(route, colours)),
    `  ${inline(ruling.next)}`,
  ].join("\n");
}
