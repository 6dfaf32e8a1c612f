import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import {
  publicId,
  type Redactor,
  redact,
  redactAction,
  redactClause,
  redactEffects,
  redactorFor,
  redactRuling,
  secretsIn,
  summaryOf,
} from "#effects";
import {
  type Action,
  type AuditEvent,
  actionsIn,
  clip,
  EVENT_VERSION,
  type EventBody,
  type EventSubject,
  isoTime,
  mapActions,
  type Proposal,
  type Report,
  type Ruling,
  sha256,
} from "#protocol";
import { uniqueId } from "../state.ts";

const FIELD_LENGTH = 16 * 1024;

/** A copy with every text in it passed through `change`. */
function mapTexts<Value>(value: Value, change: (text: string) => string): Value {
  return JSON.parse(JSON.stringify(value, (_key, field) => (typeof field === "string" ? change(field) : field)));
}

interface Redacted {
  shown: Action;
  ruling: Ruling;
  /** For other texts that quote the action. */
  hide: Redactor;
}

/** The action without its file content, which is never kept, and the ruling, both without secrets. */
export function withoutSecrets({ action, facts }: Proposal, ruling: Ruling): Redacted {
  const bare = mapActions(action, (part) => ("content" in part ? { ...part, content: "" } : part));
  const shown = redactAction(bare);
  const hide = redactorFor(secretsIn(bare, facts));
  return { shown, ruling: redactRuling(ruling, hide), hide };
}

export function decisionEvents(proposal: Proposal, shown: Action, ruling: Ruling): EventBody[] {
  const { action, context = {}, reason, cost, budget_limit } = proposal;
  const originals = actionsIn(action);
  const proposed = {
    action: mapActions(
      mapTexts(shown, (text) => clip(text, FIELD_LENGTH)),
      (part, index) => {
        const original = originals[index] ?? part;
        return "content" in original ? { ...part, content: { bytes: Buffer.byteLength(original.content) } } : part;
      },
    ),
    summary: summaryOf(shown, context.traffic),
    context: mapTexts(context, redact),
    execute: false,
    // No vote or grant is bound to a decision made in process.
    digest: "",
    reason: reason && redactClause(reason),
    narrowing: (cost ?? budget_limit) === undefined ? undefined : { cost, budget_limit },
  };
  return [
    { type: "proposed", data: proposed },
    { type: "decided", data: { ...ruling, policyHash: ruling.policy ?? "" } },
  ];
}

export function reportEvent({ exitCode, output = "", error = "", measured }: Report): EventBody {
  return {
    type: "reported",
    data: {
      exitCode,
      outputHash: sha256(output + error),
      error: redactClause(error) || undefined,
      counts: measured?.impact,
      effects: measured && redactEffects(measured.effects),
    },
  };
}

/** One append, so that hooks running side by side do not mix their lines. */
export function appendToTrail(state: string, about: EventSubject, bodies: EventBody[]): AuditEvent[] {
  const time = isoTime();
  const id = uniqueId();
  const [proposalId, session] = [about.proposalId, about.session].map((given) => given && publicId(given));
  const events = bodies.map(
    (body, index): AuditEvent => ({
      version: EVENT_VERSION,
      id: `${id}-${index}`,
      time,
      ...about,
      proposalId,
      session,
      ...body,
    }),
  );
  const lines = events.map((event) => `${JSON.stringify(event)}\n`).join("");
  mkdirSync(join(state, "trail"), { recursive: true, mode: 0o700 });
  appendFileSync(join(state, "trail", `${time.slice(0, 10)}.jsonl`), lines, { mode: 0o600 });
  return events;
}
