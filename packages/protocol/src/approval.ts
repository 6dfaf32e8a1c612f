import { z } from "zod";
import { actionSchema, contextSchema } from "./action.ts";
import { decisionSchema } from "./decision.ts";
import { timeSchema } from "./names.ts";

export const CHOICES = ["approve", "reject"] as const;
export type Choice = (typeof CHOICES)[number];

export const ballotSchema = z.strictObject({
  choice: z.enum(CHOICES),
  note: z.string().max(2000).optional().describe("Passed on to the agent."),
  digest: z.string().optional().describe("The digest that the voter saw. The vote is refused if it has changed."),
});
export type Ballot = z.infer<typeof ballotSchema>;

/** What a status says of its approval. */
export const approvalStatusSchema = z.object({ deadline: timeSchema });

/** A request as the inbox lists it: redacted, with a summary that may be shortened. */
export const requestSummarySchema = z.object({
  ...decisionSchema.shape,
  agent: z.string(),
  summary: z.string(),
  digest: z.string(),
  createdAt: timeSchema,
  deadline: timeSchema,
});
export type RequestSummary = z.infer<typeof requestSummarySchema>;

/** A request with its whole action, as the agent sent it. */
export const requestDetailSchema = z.object({
  ...requestSummarySchema.shape,
  action: actionSchema,
  context: contextSchema,
  reason: z.string().optional(),
});
export type RequestDetail = z.infer<typeof requestDetailSchema>;
