import type { z } from "zod";
import { RISKS } from "#protocol";
import { choiceField, countField, durationField, listField, sectionField, switchField, textField } from "./fields.ts";
import { kindField, namePatternField, placeField } from "./patterns.ts";

/** Proposals are kept for at least eight days, so none is forgotten while it waits. */
export const LONGEST_WAIT_SECONDS = 7 * 86_400;
const LARGEST_QUORUM = 20;
const MOST_TIERS = 10;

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

function someOf<Item extends z.ZodType>(item: Item, description: string): z.ZodOptional<z.ZodType<z.output<Item>[]>> {
  return listField(item)
    .refine((items) => items.length > 0, "the list is empty: name a value, or remove the key")
    .optional()
    .describe(description);
}

const approverKeys = {
  users: someOf(textField, "People's names, as given to `people add`."),
  groups: someOf(textField, "Groups of people, as given to `people add --group`."),
};

const tierSection = sectionField({
  after: waitField.describe("Counted from when the request was opened."),
  ...approverKeys,
}).refine(({ users, groups }) => users || groups, "a tier needs users or groups");

const routeSection = sectionField({
  id: textField,
  match: sectionField({
    kind: someOf(kindField, "Kinds of effect, such as git.push or infra.*."),
    risk: someOf(choiceField(RISKS), "The effect's risk."),
    environment: someOf(namePatternField, "Environments. An effect with a production marker is in `production`."),
    place: placeField.optional(),
    agent: someOf(namePatternField, "Agents' names."),
  })
    .optional()
    .describe("Every key must match. Without it, the route takes every effect that reaches it."),
  ...approverKeys,
  quorum: countField
    .refine((count) => count >= 1 && count <= LARGEST_QUORUM, `use 1 to ${LARGEST_QUORUM}`)
    .optional()
    .describe("How many people must approve. Default: 1."),
  self_approval: switchField.optional().describe("Whether the person an agent acts for may approve. Default: false."),
  grants: switchField.optional().describe("Whether an approver may give a standing grant. Default: true."),
  remind_every: waitField.optional(),
  escalation: listField(tierSection)
    .refine((tiers) => tiers.length <= MOST_TIERS, `use ${MOST_TIERS} tiers at most`)
    .refine(
      (tiers) => tiers.every(({ after }, index) => after > (tiers[index - 1]?.after ?? 0)),
      "each tier's `after` must be later than the one before",
    )
    .optional()
    .describe("More people who may answer as time passes."),
  timeout: waitField.optional().describe("Default: `safety.timeout_seconds` after the last tier."),
  fallback: fallbackField,
}).refine(({ timeout, escalation = [] }) => escalation.every(({ after }) => after < (timeout ?? Infinity)), {
  path: ["timeout"],
  error: "the request would expire before its last tier: make the timeout longer",
});
export type RouteSettings = z.output<typeof routeSection>;

/** The policy's top-level keys that govern approvals. */
export const approvalKeys = {
  approvals: sectionField({
    max_pending: countField
      .refine((count) => count >= 1 && count <= 2000, "use 1 to 2000")
      .optional()
      .describe("How many proposals of one agent may wait at once. Default: 100."),
    routes: listField(routeSection)
      .refine((routes) => new Set(routes.map(({ id }) => id)).size === routes.length, "two routes have the same id")
      .optional()
      .describe("Each effect that asks takes the first route that matches it."),
  }).optional(),
};
