import { z } from "zod";
import { approvalStatusSchema } from "./approval.ts";
import { decisionSchema } from "./decision.ts";
import { executionStatusSchema } from "./execution.ts";
import { revisionSchema } from "./instructions.ts";
import { resultSchema } from "./result.ts";
import { FINAL_STATES, PASSING_STATES } from "./states.ts";

export const statusSchema = z.object({
  ...decisionSchema.shape,
  agent: z.string(),
  state: z.enum([...PASSING_STATES, ...FINAL_STATES]),
  execute: z.boolean(),
  revised: revisionSchema.optional(),
  approval: approvalStatusSchema.optional(),
  execution: executionStatusSchema.optional(),
  result: resultSchema.optional(),
});
export type Status = z.infer<typeof statusSchema>;
