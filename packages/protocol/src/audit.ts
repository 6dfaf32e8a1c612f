import { z } from "zod";

export const verificationSchema = z.object({
  ok: z.boolean(),
  events: z.int().describe("How many events were found intact."),
  problem: z.string().optional().describe("The first fault in the chain."),
});
export type Verification = z.infer<typeof verificationSchema>;

export const sqlRequestSchema = z.strictObject({ query: z.string().min(1) });
export const rowsSchema = z.array(z.record(z.string(), z.unknown()));
export type Rows = z.infer<typeof rowsSchema>;
