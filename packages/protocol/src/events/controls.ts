import { z } from "zod";
import { resumeRequestSchema, stopSchema } from "../controls.ts";
import { timeSchema } from "../names.ts";
import { defineEvent } from "./define.ts";

export const controlEvents = [
  defineEvent("policy_changed", "A different policy came into force.", {
    policyHash: z.string(),
    source: z.string(),
    text: z.string().optional().describe("Redacted, and cut after 100,000 characters."),
    by: z.string().optional().describe("The author of `commit`, or without one, the user who owns the file."),
    commit: z.string().optional().describe("The last commit to the file, where git holds it as it came into force."),
  }),
  defineEvent("stopped", "An emergency stop or a pause was ordered.", stopSchema.shape),
  defineEvent("resumed", "An operator lifted a stop or a pause.", {
    ...resumeRequestSchema.shape,
    by: z.string(),
    lifted: z.array(stopSchema.pick({ kind: true, session: true, workspace: true, since: true })).optional(),
  }),
  defineEvent("tightened", "An agent is held to the level strict for a while.", {
    until: timeSchema,
    reason: z.string(),
  }),
] as const;
