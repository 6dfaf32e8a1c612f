import { z } from "zod";
import { resumeRequestSchema, stopSchema } from "../controls.ts";
import { timeSchema } from "../names.ts";
import { defineEvent } from "./define.ts";

export const controlEvents = [
  defineEvent("policy_changed", "A different policy came into force.", { policyHash: z.string(), source: z.string() }),
  defineEvent("stopped", "An emergency stop or a pause began.", stopSchema.shape),
  defineEvent("resumed", "An operator lifted a stop or a pause.", { ...resumeRequestSchema.shape, by: z.string() }),
  defineEvent("tightened", "An agent is held to the level strict for a while.", {
    until: timeSchema,
    reason: z.string(),
  }),
] as const;
