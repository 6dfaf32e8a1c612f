import { z } from "zod";
import { MAX_COST } from "./cost.ts";
import { LEVELS, MODES, NOT_ONE_COMMAND, ONE_COMMAND, PERMISSIONS, PROFILES } from "./restriction-names.ts";

const label = z.string().min(1).max(128);
const names = z.array(label).max(256);
const commands = z.array(label.refine((entry) => !NOT_ONE_COMMAND.test(entry), ONE_COMMAND)).max(256);
const amount = z.number().nonnegative().max(MAX_COST);

const inlineRestrictions = z.strictObject({
  level: z.enum(LEVELS).optional(),
  mode: z.enum(MODES).optional(),
  profile: z.enum(PROFILES).optional(),
  permissions: z.partialRecord(z.enum(PERMISSIONS), z.boolean()).optional(),
  blocked_tools: names.optional(),
  allowed_commands: commands.optional(),
  blocked_commands: commands.optional(),
  allowed_hosts: names.optional(),
  blocked_hosts: names.optional(),
  environment: label.optional().describe("As `context.environment`: it brings restrictions, and no permission."),
  window: label.optional().describe("One of the policy's windows. Outside it, the proposal is read-only."),
});

/** The fields with which a proposal narrows what the operator allows. None can widen it. */
export const narrowingFields = {
  approval_required: z.boolean().optional().describe("Ask a person even where the policy would allow."),
  cost: amount.optional().describe("What this action costs, in the unit of the budgets. A rule may work out more."),
  budget_limit: amount.optional().describe("The most that this session may have cost, this action included."),
  policy_context: z
    .union(
      [label, inlineRestrictions],
      "use the name of a level, mode, profile or window, or an object of known restrictions",
    )
    .optional()
    .describe("Further restrictions. A name that is not a level, mode, profile or window is read-only."),
  trust_domain: label.optional().describe("One of the policy's trust domains. An unlisted one is read-only."),
  allowed_tools: names.optional().describe("Action kinds, tool names or server/name pairs. Any other is blocked."),
};
