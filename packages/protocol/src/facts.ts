import { z } from "zod";

/** What a caller that can see the workspace knows. Missing facts never lower risk. */
export const factsSchema = z.strictObject({
  branch: z.string().optional(),
});
export type Facts = z.infer<typeof factsSchema>;
