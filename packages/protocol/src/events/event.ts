import { randomUUID } from "node:crypto";
import { z } from "zod";
import { timeSchema } from "../names.ts";
import { isoTime } from "../time.ts";
import { approvalEvents } from "./approvals.ts";
import { auditEvents } from "./audit.ts";
import { chatEvents } from "./chat.ts";
import { controlEvents } from "./controls.ts";
import { executionEvents } from "./execution.ts";
import { identityEvents } from "./identity.ts";
import { lineEvents } from "./line.ts";
import { signInEvents } from "./sign-in.ts";
import { EVENT_VERSION } from "./version.ts";

const eventBodySchema = z.discriminatedUnion("type", [
  ...lineEvents,
  ...identityEvents,
  ...signInEvents,
  ...controlEvents,
  ...approvalEvents,
  ...executionEvents,
  ...chatEvents,
  ...auditEvents,
]);
export type EventBody = z.infer<typeof eventBodySchema>;

const eventHeadSchema = z.object({
  version: z.literal(EVENT_VERSION),
  id: z.string().describe("An event that is delivered again keeps its id, and is stored once."),
  time: timeSchema,
  agent: z.string().optional(),
  proposalId: z.string().optional(),
  session: z.string().optional(),
  traceId: z.string().optional(),
});

export const eventSchema = z.intersection(eventHeadSchema, eventBodySchema);
export type AuditEvent = z.infer<typeof eventSchema>;

/** Whom an event is about. */
export type EventSubject = Pick<AuditEvent, "agent" | "proposalId" | "session" | "traceId">;

/** Code that may run twice passes an `id` that is the same both times. */
export function newEvent(body: EventBody, about: EventSubject = {}, id: string = randomUUID()): AuditEvent {
  return { version: EVENT_VERSION, id, time: isoTime(), ...about, ...body };
}
