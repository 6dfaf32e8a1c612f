import { z } from "zod";

/** What a status says of a run in the executor. */
export const executionStatusSchema = z.object({ startedAt: z.iso.datetime() });
