import { describeEffect, type Risk, type Ruling, type State, type Status, type Verdict } from "#protocol";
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

/** The effects, then the rules that decided, as indented lines. */
export function renderFindings({ effects, reasons }: Ruling, colours: Colours): string[] {
  const lines = table(effects.map((effect) => [effect.risk, effect.kind, inline(describeEffect(effect))]));
  return [
    ...effects.map(({ risk }, index) => `  ${toned(risk, colours)}${lines[index]?.slice(risk.length)}`),
    ...reasons.map(({ rule, message }) => `  ${colours.dim(`rule ${inline(rule)}:`)} ${inline(message)}`),
  ];
}

export function renderStatus(status: Status, colours: Colours): string {
  const heading = `${colours.bold(toned(status.state, colours))}  ${status.id}`;
  return [heading, ...renderFindings(status, colours), `  ${inline(status.next)}`].join("\n");
}
