import { redact, redactAction, summaryOf } from "#effects";
import { type Action, actionsIn, clip, type EventBody, mapActions, narrowingFields, sha256 } from "#protocol";
import type { ProposalDetail } from "./record.ts";

/** Leaves room in a 1 MB message for the decision that travels with it. */
const ACTION_BYTES = 600 * 1024;
/** In JSON, no character takes more than six bytes. */
const ACTION_CHARACTERS = ACTION_BYTES / 6;
const NARROWING = Object.keys(narrowingFields) as (keyof typeof narrowingFields)[];

export type Proposed = EventBody & { type: "proposed" };

/** The proposal as the audit trail keeps it: without secrets, and of bounded size. */
export function proposedEvent({ proposal, context }: ProposalDetail, digest: string): Proposed {
  const action = redactAction(proposal.action);
  const narrowing = NARROWING.filter((field) => field in proposal).map((field) => [field, proposal[field]]);
  return {
    type: "proposed",
    data: {
      action: recordedAction(action, proposal.action),
      summary: summaryOf(action, context.traffic),
      context: redactValues(context),
      execute: proposal.execute ?? false,
      digest,
      reason: proposal.reason && redact(proposal.reason),
      onBehalfOf: proposal.on_behalf_of && redact(proposal.on_behalf_of),
      traceparent: proposal.traceparent,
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
  const originals = actionsIn(raw);
  const recorded = mapActions(redacted, (part, index) => {
    const original = originals[index] ?? part;
    // Input is often a bare password, which its hash would give away.
    if ("stdin" in original && typeof original.stdin === "string")
      return { ...part, stdin: { bytes: Buffer.byteLength(original.stdin) } };
    if (!("content" in original)) return part;
    return { ...part, content: { bytes: Buffer.byteLength(original.content), sha256: sha256(original.content) } };
  });
  const text = JSON.stringify(recorded);
  return Buffer.byteLength(text) <= ACTION_BYTES
    ? recorded
    : { kind: raw.kind, clipped: clip(text, ACTION_CHARACTERS) };
}
