import { z } from "zod";
import { CHOICES } from "../approval.ts";
import { timeSchema } from "../names.ts";
import { defineEvent } from "./define.ts";

export const approvalEvents = [
  defineEvent("requested", "An approval request was opened.", { deadline: timeSchema }),
  defineEvent("voted", "A person answered a request.", {
    voter: z.string(),
    choice: z.enum(CHOICES),
    channel: z.string(),
    counted: z.boolean(),
    note: z.string().optional(),
  }),
  defineEvent("vote_refused", "A signal without a valid vote reached the workflow.", { why: z.string() }),
  defineEvent("approved", "The request was approved.", { by: z.enum(["votes", "fallback"]) }),
] as const;
