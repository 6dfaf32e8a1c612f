import { z } from "zod";
import { decisionSchema } from "./decision.ts";
import { errorReplySchema } from "./error-reply.ts";
import { eventSchema } from "./events/event.ts";
import { proposalSchema, reportSchema } from "./proposal.ts";
import { statusSchema } from "./status.ts";

/** The public messages as JSON Schema, by name. What Holdpoint sends may gain fields, so those schemas stay open. */
export function jsonSchemas(): Record<string, object> {
  const schemas = {
    proposal: proposalSchema,
    report: reportSchema,
    decision: decisionSchema,
    status: statusSchema,
    event: eventSchema,
    error: errorReplySchema,
  };
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [name, z.toJSONSchema(schema, { io: "input" })]),
  );
}
