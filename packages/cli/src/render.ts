import {
  andOthers,
  describeCost,
  describeEffect,
  type Effect,
  groupAlike,
  oneOfEachRule,
  type Reason,
  type Risk,
  type Ruling,
  type State,
  type Status,
  type Verdict,
} from "#protocol";
import { type Colours, inline, table } from "./output.ts";

type Tone = "green" | "yellow" | "red";

const TONES: Record<Verdict | Risk | State, Tone> = {
  allow: "green",
  ask: "yellow",
  block: "red",
  safe: "green",
  warning: "yellow",
  dangerous: "red",
  allowed: "green",
  pending: "yellow",
  approved: "green",
  running: "yellow",
  blocked: "red",
  rejected: "red",
  expired: "red",
  cancelled: "red",
  succeeded: "green",
  failed: "red",
  unknown: "red",
};

export function toned(word: Verdict | Risk | State, colours: Colours, text: string = word): string {
  return colours[TONES[word]](text);
}

const MOST_EFFECTS = 6;

/** A line for each kind of effect, riskiest first. Like effects are counted, and so are those beyond a few lines. */
export function renderEffects(effects: Effect[], colours: Colours): string[] {
  const groups = groupAlike(effects);
  const shown = groups.slice(0, MOST_EFFECTS);
  const lines = table(
    shown.map(({ effect, ...count }) => [effect.risk, effect.kind, inline(describeEffect(effect)) + andOthers(count)]),
  );
  const left = groups.slice(MOST_EFFECTS);
  const kinds = [...new Set(left.map(({ effect }) => effect.kind))].join(", ");
  return [
    ...shown.map(({ effect: { risk } }, index) => `  ${toned(risk, colours)}${lines[index]?.slice(risk.length)}`),
    ...(left.length > 0 ? [`  and ${left.reduce((sum, { others }) => sum + others + 1, 0)} more: ${kinds}`] : []),
  ];
}

/** Each rule that decided, once. Its message leaves out a consequence that stands among `effects` already. */
export function renderReasons(reasons: Reason[], effects: Effect[], colours: Colours): string[] {
  return oneOfEachRule(reasons).map(
    ({ rule, message }) => `  ${colours.dim(`rule ${inline(rule)}:`)} ${inline(withoutConsequence(message, effects))}`,
  );
}

function withoutConsequence(message: string, effects: Effect[]): string {
  const start = effects.map((effect) => `This ${describeEffect(effect)}. `).find((said) => message.startsWith(said));
  return message.slice(start?.length);
}

export function renderCost(ruling: Ruling, colours: Colours): string[] {
  const cost = describeCost(ruling);
  return cost ? [`  ${colours.bold("cost")} ${inline(cost)}`] : [];
}

export function renderFindings(ruling: Ruling, colours: Colours): string[] {
  const { effects, reasons } = ruling;
  return [
    ...renderEffects(effects, colours),
    ...renderCost(ruling, colours),
    ...renderReasons(reasons, effects, colours),
  ];
}

export function renderStatus(status: Status, colours: Colours): string {
  const heading = `${colours.bold(toned(status.state, colours))}  ${status.id}`;
  return [heading, ...renderFindings(status, colours), `  ${inline(status.next)}`].join("\n");
}
