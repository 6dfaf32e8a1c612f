import { z } from "zod";
import { ACTION_KINDS } from "./action.ts";
import { EFFECT_KINDS } from "./effect-kinds.ts";
import { idSchema, nameSchema, proposalRefSchema, timeSchema } from "./names.ts";
import { LEVELS, PERMISSIONS, PROFILES, TIERS } from "./restriction-names.ts";
import { updatesPrefix } from "./subjects.ts";

/** Whom a stop covers. With no field, everything. */
export const stopTargetSchema = z.strictObject({
  agent: nameSchema.optional(),
  session: z
    .union([idSchema, z.literal("")])
    .optional()
    .describe("One session of the agent. Empty: the one with no id."),
  group: nameSchema.optional(),
});
export type StopTarget = z.infer<typeof stopTargetSchema>;

const stopKindSchema = z.enum(["stop", "pause"]);

export const stopRequestSchema = stopTargetSchema.extend({
  kind: stopKindSchema.optional(),
  reason: z.string().max(500).optional(),
});

export const stopSchema = z.object({
  ...stopTargetSchema.shape,
  kind: stopKindSchema.describe("A pause blocks new proposals. A stop also ends those under way."),
  workspace: z.string().optional().describe("A pause after repeated failures covers only this workspace."),
  by: z.string().describe('An operator, or "the policy".'),
  reason: z.string().optional(),
  cause: proposalRefSchema.optional().describe("The proposal for which the policy ordered it."),
  since: timeSchema,
  also: z
    .array(z.object({ by: z.string(), reason: z.string().optional(), time: timeSchema }))
    .optional()
    .describe("The last ten orders for the same stop that came while it was in force."),
});
export type Stop = z.infer<typeof stopSchema>;

export const resumeRequestSchema = stopTargetSchema.extend({
  kind: stopKindSchema
    .optional()
    .describe("Lifts only this kind, on exactly this target. Without it: both, and the pauses of an agent's sessions."),
  workspace: z.string().optional().describe("Lifts only the pauses in this workspace."),
});
export type ResumeRequest = z.infer<typeof resumeRequestSchema>;

export const resumedSchema = z.object({ resumed: z.array(stopSchema), remaining: z.array(stopSchema) });
export type Resumed = z.infer<typeof resumedSchema>;

export const limitUseSchema = z.object({
  title: z.string(),
  session: z.string().optional(),
  perSession: z.boolean().optional().describe("It holds for each session by itself."),
  used: z.number().describe("In actions, effects or cost, and in seconds for a session's length."),
  max: z.number(),
});
export type LimitUse = z.infer<typeof limitUseSchema>;

const nameListsSchema = z.object({
  allowed: z.array(z.array(z.string())).describe("A name must match each of these lists."),
  blocked: z.array(z.string()),
});

const allowanceSchema = z.object({
  kind: z.array(z.string()).optional(),
  max: z.number().optional(),
  maxCost: z.number().optional(),
  per: z.number().describe("Seconds."),
});

const envelopeSchema = z.object({
  agent: z.string(),
  groups: z.array(z.string()),
  platforms: z.array(z.string()),
  environments: z.array(z.string()),
  level: z.enum(LEVELS),
  readOnly: z.boolean(),
  permissions: z.record(z.enum(PERMISSIONS), z.boolean()),
  buildOutputOnly: z.boolean(),
  workspaceBoundary: z.boolean(),
  profile: z.enum(PROFILES),
  tiers: z.array(z.enum(TIERS)),
  tools: nameListsSchema,
  commands: nameListsSchema,
  hosts: nameListsSchema,
  executorOnly: z.array(z.enum(EFFECT_KINDS)),
  limits: z.object({
    maxIterations: z.number().optional(),
    maxRuntime: z.number().optional().describe("Seconds."),
    maxCost: z.number().optional(),
    maxRepeatedFailures: z.number().optional(),
    rates: z.array(allowanceSchema),
    budgets: z.array(allowanceSchema),
  }),
});
export type AgentEnvelope = z.infer<typeof envelopeSchema>;

export const capabilitiesSchema = z.object({
  version: z.string(),
  protocolVersion: z.int(),
  policy: z.string().describe("The hash of the policy in force."),
  actionKinds: z.array(z.enum(ACTION_KINDS)),
  effectKinds: z.array(z.object({ kind: z.enum(EFFECT_KINDS), tier: z.enum(TIERS) })),
  envelope: envelopeSchema.optional().describe("The calling agent's. A person gets that of the agent they name."),
  stops: z.array(stopSchema).optional().describe("The stops and pauses that concern that agent."),
});
export type Capabilities = z.infer<typeof capabilitiesSchema>;

/** Where an agent hears `{stops}` whenever those that concern it change. No id gives this subject. */
export function stopsSubject(agent: string): string {
  return `${updatesPrefix(agent)}.control.stops`;
}
