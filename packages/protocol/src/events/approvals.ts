import { z } from "zod";
import { CHOICES, standingGrantSchema } from "../approval.ts";
import { rulingSchema } from "../decision.ts";
import { elevationEndSchema, elevationSchema } from "../elevation.ts";
import { timeSchema } from "../names.ts";
import { defineEvent } from "./define.ts";

export const approvalEvents = [
  defineEvent("requested", "An approval request was opened.", { deadline: timeSchema, routes: z.array(z.string()) }),
  defineEvent("joined", "The proposal shares the request of an earlier one for the same action.", {
    request: z.string(),
  }),
  defineEvent("reminded", "Approvers were reminded of a request.", {}),
  defineEvent("escalated", "A request was opened to its route's next tier.", {
    route: z.string(),
    tier: z.int(),
    users: z.array(z.string()),
    groups: z.array(z.string()),
  }),
  defineEvent("voted", "A person answered a request.", {
    voter: z.string(),
    choice: z.enum(CHOICES),
    channel: z.string(),
    counted: z.boolean(),
    why: z.string().optional().describe("Why it was not counted."),
    note: z.string().optional(),
  }),
  defineEvent("vote_refused", "A signal without a valid vote reached the workflow.", { why: z.string() }),
  defineEvent("modified", "An approver edited the action, and it was decided afresh.", {
    ...rulingSchema.shape,
    by: z.string(),
    action: z.record(z.string(), z.unknown()).describe("Redacted, as in `proposed`."),
    summary: z.string(),
    digest: z.string(),
    policyHash: z.string(),
  }),
  defineEvent("revised", "An approved action's files or place had changed, so it did not run and was decided afresh.", {
    why: z.string(),
  }),
  defineEvent("approved", "The request was approved.", {
    by: z.enum(["votes", "fallback", "earlier_request"]),
    approvers: z.array(z.string()).optional().describe("The people whose approvals of this request stood."),
    cost: z.number().optional().describe("What it cost, under the policy in force when it was approved."),
    digest: z.string(),
  }),
  defineEvent("grant_given", "An approver gave a standing grant.", standingGrantSchema.shape),
  defineEvent("grant_used", "A standing grant allowed an action that would have asked.", {
    grant: z.string(),
    by: z.string(),
  }),
  defineEvent("grant_revoked", "A standing grant was revoked.", { grant: z.string(), by: z.string() }),
  defineEvent(
    "elevation_started",
    "An approved elevation came into force.",
    elevationSchema.omit({ ended: true }).shape,
  ),
  defineEvent("elevation_ended", "An elevation ended.", elevationEndSchema.shape),
] as const;
