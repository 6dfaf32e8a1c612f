import { z } from "zod";
import { decisionSchema } from "./decision.ts";
import { errorReplySchema } from "./error-reply.ts";
import { eventSchema } from "./events/event.ts";
import { takingNull } from "./nulls.ts";
import { proposalSchema, reportSchema } from "./proposal.ts";
import { statusSchema } from "./status.ts";

/** The public messages as JSON Schema, by name. What Holdpoint sends may gain fields, so those schemas stay open. */
export function jsonSchemas(): Record<string, z.core.JSONSchema.JSONSchema> {
  const published = (schema: z.ZodType): z.core.JSONSchema.JSONSchema => z.toJSONSchema(schema, { io: "input" });
  return {
    proposal: takingNull(published(proposalSchema)),
    report: takingNull(published(reportSchema)),
    decision: published(decisionSchema),
    status: published(statusSchema),
    event: published(eventSchema),
    error: published(errorReplySchema),
  };
}
