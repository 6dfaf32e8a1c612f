import { z } from "zod";
import { effectSchema, placeSchema } from "./effect.ts";
import { EFFECT_KINDS, RISKS } from "./effect-kinds.ts";
import { eventSchema } from "./events/event.ts";
import { VERDICTS } from "./verdict.ts";

export const verificationSchema = z.object({
  ok: z.boolean(),
  events: z.int().describe("How many events were found intact."),
  first: z.int().describe("The number of the first. Above 1, earlier events were not checked or are no longer kept."),
  from: z.string().optional().describe("When the first was recorded."),
  to: z.string().optional(),
  checkpoints: z.int().describe("How many signed checkpoints the chain matched."),
  unsigned: z.int().describe("How many events follow the last of those."),
  restores: z
    .array(
      z.object({
        backedUpAt: z.string(),
        restoredAt: z.string(),
        after: z.int().describe("The last event that was kept."),
        givenUp: z.int().describe("How many checkpoints are of later events, which the backup did not hold."),
      }),
    )
    .optional(),
  fault: z.enum(["edited", "removed", "inserted", "reordered", "cut_off", "rewritten"]).optional(),
  at: z.int().optional().describe("The number of the first event that cannot be trusted."),
  problem: z.string().optional(),
});
export type Verification = z.infer<typeof verificationSchema>;

export interface Progress {
  checked: number;
  total?: number;
}

const rowsSchema = z.array(z.record(z.string(), z.unknown()));
export type Rows = z.infer<typeof rowsSchema>;

export const signedCheckpointSchema = z.object({ key: z.string(), payload: z.string(), signature: z.string() });
/** What a hook's machine does by itself. Nothing else is imported, so an import can hold no vote. */
const TRAIL_TYPES = ["proposed", "decided", "reported", "ended", "undone", "redone"];
export const trailEventSchema = eventSchema
  .refine(({ type }) => TRAIL_TYPES.includes(type), `only ${TRAIL_TYPES.join(", ")} can be imported`)
  // ClickHouse would store another time than the one that was hashed, and the record would never verify again.
  .refine(({ time }) => time >= "2000" && time < "2200", "its time must lie between the years 2000 and 2199");
export const importRequestSchema = z.strictObject({ events: z.array(trailEventSchema).min(1) });
export const EXPORT_FORMATS = ["jsonl", "csv", "parquet"] as const;

const text = z.string().max(4096).optional();
const texts = z.array(z.string());
const moment = z.iso.datetime({ offset: true, error: "use a time such as 2026-01-31T09:00:00Z" }).optional();
const period = { since: moment, until: moment };
const scope = { ...period, agent: text };
const cursor = z.coerce.number().int().nonnegative().optional();
const limit = z.coerce.number().int().min(1).max(500).default(50);
const next = z.int().optional().describe("The cursor of the next page, if there is one.");
const bucket = z.enum(["minute", "hour", "day"]).default("hour");
const counts = { allow: z.int(), ask: z.int(), block: z.int() };
const DOMAINS = [...new Set(EFFECT_KINDS.map((kind) => kind.replace(/\..*/, ".*")))];

const storedEventSchema = z.object({
  seq: z.int(),
  time: z.string(),
  type: z.string(),
  agent: z.string(),
  proposal_id: z.string(),
  session: z.string(),
  imported: z.boolean(),
  data: z.record(z.string(), z.unknown()),
});
export type StoredEvent = z.infer<typeof storedEventSchema>;

const proposalRowSchema = z.object({
  agent: z.string(),
  proposal_id: z.string(),
  time: z.string(),
  session: z.string(),
  trace_id: z.string(),
  summary: z.string(),
  verdict: z.enum(VERDICTS),
  risk: z.enum(RISKS),
  rules: texts,
  effect_kinds: texts,
  policy_hash: z.string(),
  places: z.array(placeSchema),
  allowed_by: z.enum(["vote", "edit", "grant", "rule", "fallback", ""]),
  approvers: texts,
  digest: z.string(),
  edited_by: z.string(),
  original: z.string().describe("The summary of the agent's own action, where an edit has replaced it."),
  joined: z.string().describe("The proposal whose request it shared."),
  undone: z.enum(["whole", "partly", ""]),
  state: z.string(),
  outcome_from: z.enum(["executor", "agent", ""]).describe("An outcome from the agent is its own word."),
  imported: z.boolean().describe("From a hook's local trail, and so that machine's own word."),
});
export type ProposalRow = z.infer<typeof proposalRowSchema>;

const sessionRowSchema = z.object({
  agent: z.string(),
  session: z.string(),
  began: z.string(),
  latest: z.string().describe("When its last action was proposed or ended."),
  actions: z.int(),
  asked: z.int().describe("How many of them waited for a person."),
  blocked: z.int(),
});
export type SessionRow = z.infer<typeof sessionRowSchema>;

const session = text.describe("An id, or a pattern with * and ?, in any letter case.");
const place = text.describe("A part of a place's name, or PART=NAME as in namespace=payments, in any letter case.");

const waitsSchema = z.object({ requests: z.int(), median: z.number().nullable(), p90: z.number().nullable() });
const tallySchema = z.object({ actions: z.int(), ...counts, interruptions: z.int(), per100: z.number().nullable() });

/** Everything that can be asked of the record. The gateway's routes and the CLI both follow from it. */
export const AUDIT_QUESTIONS = {
  activity: {
    route: "GET /v1/audit/activity",
    summary: "Proposals, newest first",
    params: z.strictObject({
      ...scope,
      session,
      place,
      verdict: z.enum(VERDICTS).optional(),
      risk: z.enum(RISKS).optional(),
      rule: text,
      elevation: text.describe("The id of an elevation that they were decided under."),
      effect: z.enum([...EFFECT_KINDS, ...DOMAINS]).optional(),
      target: text.describe(
        "A part of a target or a place, or a pattern for all of it with * and ?, in any letter case.",
      ),
      before: cursor,
      limit,
    }),
    reply: z.object({ proposals: z.array(proposalRowSchema), next }),
  },
  proposal: {
    route: "GET /v1/audit/proposals/:id",
    summary: "One proposal, who allowed it, and its events",
    params: z.strictObject({ id: z.string(), agent: text }),
    reply: proposalRowSchema.extend({
      answer: z.string().describe("Who allowed it, or why nobody did."),
      error: z.string().optional().describe("What a failed action printed last, for those who may see its output."),
      effects: z.array(effectSchema),
      events: z.array(storedEventSchema),
    }),
  },
  sessions: {
    route: "GET /v1/audit/sessions",
    summary: "Agent sessions with an action that matches, the last to act first",
    params: z.strictObject({ ...scope, session, place, before: cursor, limit }),
    reply: z.object({ sessions: z.array(sessionRowSchema), next }),
  },
  session: {
    route: "GET /v1/audit/sessions/:id",
    summary: "An agent session's events, in order",
    params: z.strictObject({ id: z.string(), agent: text, after: cursor, limit }),
    reply: z.object({ events: z.array(storedEventSchema), next }),
  },
  verdicts: {
    route: "GET /v1/audit/verdicts",
    summary: "Verdicts, and interruptions per 100 actions, over time",
    params: z.strictObject({ ...scope, bucket }),
    reply: z.object({ total: tallySchema, series: z.array(tallySchema.extend({ time: z.string() })) }),
  },
  waits: {
    route: "GET /v1/audit/waits",
    summary: "Seconds that closed requests waited, over time",
    params: z.strictObject({ ...scope, bucket }),
    reply: z.object({ total: waitsSchema, series: z.array(waitsSchema.extend({ time: z.string() })) }),
  },
  busiest: {
    route: "GET /v1/audit/busiest",
    summary: "The rules that ask or block most, and the agents that act most",
    params: z.strictObject({ ...scope, limit }),
    reply: z.object({
      rules: z.array(z.object({ rule: z.string(), ...counts })),
      agents: z.array(z.object({ agent: z.string(), ...counts })),
    }),
  },
  alerts: {
    route: "GET /v1/audit/alerts",
    summary: "Alerts with their evidence, newest first",
    params: z.strictObject({ ...scope, before: cursor, limit }),
    reply: z.object({ alerts: z.array(storedEventSchema), next }),
  },
  policies: {
    route: "GET /v1/audit/policies",
    summary: "Changes of policy, each with its redacted text and its author, newest first",
    params: z.strictObject({ ...period, before: cursor, limit }),
    reply: z.object({
      changes: z.array(storedEventSchema.extend({ diff: z.string().optional().describe("From the policy before.") })),
      next,
    }),
  },
  chain: {
    route: "GET /v1/audit/chain",
    summary: "The state of the hash chain",
    params: z.strictObject({}),
    reply: z.object({
      events: z.int(),
      first: z.int(),
      last: z.int(),
      backlog: z.int().optional().describe("Messages that wait in NATS."),
      checkpoint: signedCheckpointSchema.optional().describe("The latest."),
      keys: texts.describe("The public keys that verify checkpoints, in PEM."),
      verified: verificationSchema.extend({ time: z.string() }).optional().describe("The last verification."),
    }),
  },
  verify: {
    route: "POST /v1/audit/verify",
    summary: "Check the hash chain. Streams JSON lines: {checked, total} as it goes, and the outcome last",
    params: z.strictObject({ checkpoints: z.array(signedCheckpointSchema).optional() }),
  },
  export: {
    route: "GET /v1/audit/export",
    summary: "The events that were recorded in a period, as a file",
    params: z.strictObject({
      ...period,
      after: cursor.describe("Go on from the event with this `seq`."),
      format: z.enum(EXPORT_FORMATS).default("jsonl"),
    }),
  },
  history: {
    route: "GET /v1/audit/history",
    summary: "Each proposal with its decisions, its measurement and its answer, as JSON lines",
    params: z.strictObject(scope),
  },
  sql: {
    route: "POST /v1/audit/sql",
    summary: "Run a read-only query. An analyst's may read only the audit views",
    params: z.strictObject({ query: z.string().min(1).max(100_000) }),
    reply: rowsSchema,
  },
} as const;

type Questions = typeof AUDIT_QUESTIONS;
export type AuditQuestion = keyof Questions;
export type AuditParams<Name extends AuditQuestion> = z.output<Questions[Name]["params"]>;
export type AuditReply<Name extends AuditQuestion> = Questions[Name] extends { reply: infer Reply }
  ? z.output<Reply>
  : never;

type DataOf<Type> = Extract<z.infer<typeof eventSchema>, { type: Type }>["data"];

/** One line of `history`. */
export interface PastProposal {
  agent: string;
  id: string;
  time: string;
  proposed: DataOf<"proposed">;
  decided: DataOf<"decided">;
  /** The last decision on the action as the agent proposed it, if there was more than one. */
  redecided?: DataOf<"decided">;
  /** What the executor last measured that action to change. */
  rehearsed?: DataOf<"rehearsed">;
  /** It was put to people before anything was measured. */
  askedFirst?: boolean;
  /** For one that asked: `approved` by people as it stood, `refused` by them, or neither. */
  answer: "approved" | "refused" | "";
}
