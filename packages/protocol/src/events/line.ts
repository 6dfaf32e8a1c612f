import { z } from "zod";
import { contextSchema } from "../context.ts";
import { rulingSchema } from "../decision.ts";
import { effectSchema } from "../effect.ts";
import { errorCodeSchema } from "../error-reply.ts";
import { timeSchema } from "../names.ts";
import { narrowingFields } from "../narrowing.ts";
import { impactSchema } from "../preview.ts";
import { FINAL_STATES } from "../states.ts";
import { defineEvent } from "./define.ts";

export const lineEvents = [
  defineEvent("proposed", "An agent proposed an action.", {
    action: z.record(z.string(), z.unknown()).describe("Redacted. File contents are replaced by their size and hash."),
    summary: z.string(),
    context: contextSchema,
    execute: z.boolean(),
    digest: z.string(),
    reason: z.string().optional(),
    onBehalfOf: z.string().optional(),
    traceparent: z.string().optional(),
    narrowing: z.object(narrowingFields).optional().describe("The restrictions that the proposal set on itself."),
  }),
  defineEvent("decided", "The policy gave its verdict on the action's effects.", {
    ...rulingSchema.shape,
    policyHash: z.string(),
    again: z.boolean().optional().describe("The proposal had been decided before, and this replaces that verdict."),
  }),
  defineEvent("reported", "The agent ran the action itself. The outcome is its own word.", {
    exitCode: z.int(),
    outputHash: z.string(),
    error: z.string().optional(),
    counts: impactSchema.optional().describe("What the hook measured it to change."),
    effects: z.array(effectSchema).optional().describe("The measured effects, the riskiest hundred."),
  }),
  defineEvent("ended", "The proposal reached its one final state.", { state: z.enum(FINAL_STATES), why: z.string() }),
  defineEvent("refused", "A message was turned away without a decision.", {
    code: errorCodeSchema,
    message: z.string(),
    verb: z.string(),
    count: z.int().optional().describe("How many were turned away, where one event stands for several."),
    since: timeSchema.optional().describe("When the first of those came."),
  }),
  defineEvent("alert", "Something that a person should know.", {
    kind: z.string(),
    message: z.string(),
    evidence: z.record(z.string(), z.unknown()).optional(),
  }),
] as const;
