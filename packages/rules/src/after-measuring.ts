// What a measurement changes about a decision. The lifecycle and replay both go by these.
import type { Effect, Impact, Reason, Ruling } from "#protocol";
import type { Policy } from "./deciding/model.ts";
import type { Question } from "./question.ts";

/** The predicted effects, once a rehearsal has shown what their unread code does. */
export function onceRehearsed({ settings }: Policy, effects: Effect[]): Effect[] {
  if (!settings.execution?.trust_rehearsal) return effects;
  return effects.map((effect) =>
    effect.kind === "shell.opaque" ? { ...effect, kind: "shell.run", risk: "warning" } : effect,
  );
}

/** A known network tool such as `git pull` cannot be taken back, so nobody is asked about the files that it brought. */
export function onlyFetched(effects: Effect[]): boolean {
  const runsCode = ({ kind, traits }: Effect): boolean => kind === "shell.run" || Boolean(traits?.includes("guessed"));
  return effects.some(({ network }) => network) && !effects.some(runsCode);
}

/**
 * Why a remote change that was allowed, or approved unseen, asks once it is measured: one of the operator's rules that
 * its text did not meet, or another kind of change that cannot be taken back, as when an apply would destroy.
 * Where an elevation let its text pass, nobody has allowed what lies beyond that elevation, so every rule counts.
 */
export function newsInPreview(
  policy: Policy,
  { effects: predicted }: Question,
  ruling: Ruling,
  impact: Impact,
): Reason[] {
  if (ruling.verdict !== "ask") return [];
  const met = ruling.reasons.filter(({ effect = 0 }) => effect < predicted.length).map(({ rule }) => rule);
  const isForeseen = (effect: number): boolean =>
    predicted.some(({ kind }) => kind === ruling.effects[effect]?.kind || kind.endsWith(".admin"));
  return ruling.reasons.filter(
    ({ rule, effect = 0 }) =>
      (!met.includes(rule) && (ruling.elevations || policy.settings.rules?.some(({ id }) => id === rule))) ||
      !(impact.undoable || isForeseen(effect)),
  );
}
