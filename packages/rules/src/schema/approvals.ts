import { choiceField, durationField } from "./fields.ts";

const LONGEST_WAIT_SECONDS = 365 * 86_400;

/** How long a request waits and how it ends unanswered. These keys sit under `safety`. */
export const approvalTermKeys = {
  timeout_seconds: durationField
    .refine((seconds) => seconds >= 1 && seconds <= LONGEST_WAIT_SECONDS, "use between 1 second and 365 days")
    .optional()
    .describe("How long a request waits for an answer. Default: 30 minutes."),
  fallback: choiceField(["reject", "allow"])
    .optional()
    .describe("What an unanswered request becomes. `allow` never covers a dangerous effect in production."),
};

/** The policy's top-level keys that govern approvals. */
export const approvalKeys = {};
