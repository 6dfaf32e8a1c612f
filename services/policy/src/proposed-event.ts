import type { ProposalDetail } from "#bus";
import { redact, redactAction } from "#effects";
import {
  type Action,
  clip,
  describeAction,
  type Effect,
  type EventBody,
  narrowingFields,
  type Reason,
  RISKS,
  type Ruling,
  sha256,
} from "#protocol";

const MOST_EFFECTS = 100;
const MOST_REASONS = 20;
const CLAUSE_LENGTH = 500;
const SUMMARY_LENGTH = 1000;
/** Leaves room in a 1 MB message for the decision that travels with it. */
const ACTION_BYTES = 600 * 1024;
/** In JSON, no character takes more than six bytes. */
const ACTION_CHARACTERS = ACTION_BYTES / 6;
const EFFECT_TEXTS = ["target", "why", "part", "program", "host", "safer"] as const;
const NARROWING = Object.keys(narrowingFields) as (keyof typeof narrowingFields)[];

export const redactClause = (text: string): string => clip(redact(text), CLAUSE_LENGTH);

/** The ruling as it is stored and shown: without secrets, and of bounded size. */
export function redactRuling(ruling: Ruling): Ruling {
  const reasons = ruling.reasons.slice(0, MOST_REASONS);
  const kept = weightiest(ruling.effects, new Set(reasons.map(({ effect }) => effect)));
  const seen = new Map<string, string>();
  const redactReason = <Each extends Reason>(reason: Each): Each => {
    const effect = kept.findIndex(({ index }) => index === reason.effect);
    return {
      ...reason,
      message: clip(redact(reason.message), SUMMARY_LENGTH),
      effect: effect < 0 ? undefined : effect,
    };
  };
  return {
    ...ruling,
    effects: kept.map(({ effect }) => redactEffect(effect, seen)),
    reasons: reasons.map(redactReason),
    observed: ruling.observed?.map(redactReason),
    next: clip(redact(ruling.next), SUMMARY_LENGTH),
  };
}

/** Where there are too many effects, those that decided come first, then the riskiest. Their order is kept. */
function weightiest(effects: Effect[], deciding: Set<number | undefined>): { effect: Effect; index: number }[] {
  const all = effects.map((effect, index) => ({ effect, index }));
  if (all.length <= MOST_EFFECTS) return all;
  const weight = ({ effect, index }: (typeof all)[number]): number =>
    deciding.has(index) ? RISKS.length : RISKS.indexOf(effect.risk);
  return all
    .sort((first, second) => weight(second) - weight(first))
    .slice(0, MOST_EFFECTS)
    .sort((first, second) => first.index - second.index);
}

/** One action's effects repeat their texts, so `seen` keeps those that are redacted already. */
function redactEffect(effect: Effect, seen: Map<string, string>): Effect {
  let redacted = effect;
  for (const field of EFFECT_TEXTS) {
    const text = effect[field];
    if (text === undefined) continue;
    const clause = seen.get(text) ?? redactClause(text);
    seen.set(text, clause);
    if (clause !== text) redacted = { ...redacted, [field]: clause };
  }
  return redacted;
}

export function proposedEvent({ proposal, context }: ProposalDetail, digest: string): EventBody & { type: "proposed" } {
  const action = redactAction(proposal.action);
  const narrowing = NARROWING.filter((field) => field in proposal).map((field) => [field, proposal[field]]);
  return {
    type: "proposed",
    data: {
      action: recordedAction(action, proposal.action),
      summary: clip(describeAction(action), SUMMARY_LENGTH),
      context: redactValues(context),
      execute: proposal.execute ?? false,
      digest,
      reason: proposal.reason && redact(proposal.reason),
      onBehalfOf: proposal.on_behalf_of && redact(proposal.on_behalf_of),
      narrowing: narrowing.length > 0 ? redactValues(Object.fromEntries(narrowing)) : undefined,
    },
  };
}

function redactValues<Value>(value: Value): Value {
  if (typeof value === "string") return redact(value) as Value;
  if (Array.isArray(value)) return value.map(redactValues) as Value;
  if (typeof value !== "object" || value === null) return value;
  const redacted = { ...value };
  for (const name in redacted) redacted[name] = redactValues(redacted[name]);
  return redacted;
}

function recordedAction(redacted: Action, raw: Action): Record<string, unknown> {
  if ("content" in raw) {
    return { ...redacted, content: { bytes: Buffer.byteLength(raw.content), sha256: sha256(raw.content) } };
  }
  if (redacted.kind === "shell" && redacted.command.length < ACTION_CHARACTERS) return redacted;
  const text = JSON.stringify(redacted);
  return Buffer.byteLength(text) <= ACTION_BYTES
    ? redacted
    : { kind: raw.kind, clipped: clip(text, ACTION_CHARACTERS) };
}
