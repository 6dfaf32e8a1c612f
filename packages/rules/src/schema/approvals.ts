import { choiceField, countField, durationField, sectionField } from "./fields.ts";

export * from "../approvals/flow.ts";
export * from "../approvals/grants.ts";
export * from "../approvals/routes.ts";

/** Proposals are kept for at least eight days, so none is forgotten while it waits. */
const LONGEST_WAIT_SECONDS = 7 * 86_400;

export const waitField = durationField.refine(
  (seconds) => seconds >= 1 && seconds <= LONGEST_WAIT_SECONDS,
  "use between 1 second and 7 days",
);

const fallbackField = choiceField(["reject", "allow"])
  .optional()
  .describe("What an unanswered request becomes. `allow` never covers a dangerous effect in production.");

/** How a request that matches no route waits and ends. These keys sit under `safety`. */
export const approvalTermKeys = {
  timeout_seconds: waitField.optional().describe("How long a request waits for an answer. Default: 30 minutes."),
  fallback: fallbackField,
};

/** The policy's top-level keys that govern approvals. */
export const approvalKeys = {
  approvals: sectionField({ max_pending: countField.optional() }).optional(),
};
