import { z } from "zod";
import { effectSchema } from "../effect.ts";
import { impactSchema } from "../preview.ts";
import { VERDICTS } from "../verdict.ts";
import { defineEvent } from "./define.ts";

export const executionEvents = [
  defineEvent("started", "An executor began the action, or its rehearsal.", { run: z.string() }),
  defineEvent("rehearsed", "The action's changes were measured, and are held until they are decided on.", {
    impact: z.string(),
    counts: impactSchema.optional(),
    effects: z.array(effectSchema).optional().describe("The measured effects, the riskiest hundred."),
    changeDigest: z.string().optional(),
  }),
  defineEvent("redirected", "An HTTP redirect was judged.", { url: z.string(), verdict: z.enum(VERDICTS) }),
  defineEvent("finished", "The action ended in the executor.", {
    exitCode: z.int(),
    outputHash: z.string(),
    changeDigest: z.string().optional().describe("The change set that was applied."),
    limit: z.string().optional().describe("The limit that ended it."),
    why: z.string().optional().describe("Why its changes were not applied. The exit code need not be its own then."),
  }),
  defineEvent("undone", "The action's changes were taken back.", {
    by: z.string(),
    impact: z.string(),
    lost: z.string().optional().describe("What was not taken back."),
  }),
  defineEvent("redone", "The undo of a hook's call was itself undone, so the call's changes stand again.", {
    by: z.string(),
  }),
  defineEvent("undo_refused", "The action's changes could not be taken back.", { by: z.string(), why: z.string() }),
] as const;
