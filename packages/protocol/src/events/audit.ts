import { z } from "zod";
import { defineEvent } from "./define.ts";

export const auditEvents = [
  defineEvent("record_trimmed", "Retention dropped a month of the record, after verifying it.", {
    month: z.string(),
    first: z.int(),
    last: z.int(),
  }),
] as const;
