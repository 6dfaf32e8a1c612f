import { z } from "zod";
import { timeSchema } from "../names.ts";
import { defineEvent } from "./define.ts";

export const auditEvents = [
  defineEvent("record_trimmed", "Retention dropped a month of the record, after verifying it.", {
    month: z.string(),
    first: z.int(),
    last: z.int(),
  }),
  defineEvent("watch_began", "From here on, NATS holds marks by which a loss of its data is noticed.", {}),
  defineEvent("restored", "The state was restored from a backup.", {
    backedUpAt: timeSchema,
    restoredAt: timeSchema,
    by: z.string().describe("The operating system's user."),
    keptRecord: z.boolean().describe("The record was not put back, since it held all that the backup's did."),
    after: z.int().describe("The last event that was kept. Any that had followed it were given up."),
  }),
] as const;
