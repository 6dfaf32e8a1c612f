import { z } from "zod";

export const resultSchema = z.object({
  exitCode: z.int(),
  stdout: z.string(),
  stderr: z.string(),
  truncated: z.boolean().optional().describe("True when output beyond the limit was dropped."),
  notes: z.array(z.string()).optional().describe("What the sandbox refused, or which limit ended the run."),
});
export type Result = z.infer<typeof resultSchema>;
