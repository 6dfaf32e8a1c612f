import { z } from "zod";
import { MAX_COST, STOP_SCOPES } from "#protocol";
import { choiceField, countField, durationField, listField, numberField, sectionField } from "./fields.ts";
import { kindField } from "./patterns.ts";

const LONGEST_PERIOD_SECONDS = 31 * 86_400;

const amountField = numberField(z.number("use a number, such as 12.5").min(0, "use 0 or more").max(MAX_COST));

const allowance = sectionField({
  kind: listField(kindField).optional().describe("Counts effects of these kinds. Without it, counts actions."),
  max: countField.optional().describe("The most in any one period."),
  maxCost: amountField.optional().describe("The most cost in any one period."),
  per: durationField.refine((seconds) => seconds <= LONGEST_PERIOD_SECONDS, "use 31 days or less"),
}).refine(({ max, maxCost }) => (max === undefined) !== (maxCost === undefined), "set either max or maxCost");
export type Allowance = z.output<typeof allowance>;

const limitsSection = sectionField({
  maxIterations: countField.optional().describe("The most actions in one agent session."),
  maxRuntime: durationField.optional().describe("The longest that one agent session may last."),
  maxCost: amountField.optional().describe("The most that one agent session may cost."),
  maxRepeatedFailures: countField
    .optional()
    .describe("The same failure this many times in a row pauses the session. Default: 3. 0 turns it off."),
  rates: listField(allowance).optional().describe("Allowances that each agent has to itself."),
  budgets: listField(allowance).optional().describe("Allowances that all the agents covered here share."),
});

export const stopScopeField = choiceField(STOP_SCOPES);

const stopSection = sectionField({
  violation: stopScopeField.optional().describe("What to stop when an action is blocked."),
  tamper: stopScopeField.optional().describe("What to stop when an agent tries to change Holdpoint."),
  exhaustion: stopScopeField.optional().describe("What to stop when a limit is reached."),
});

/** The controls with memory, which the whole policy, a group and an agent can each set. */
export const memoryKeys = {
  limits: limitsSection.optional().describe("Limits on agent sessions, rates and budgets."),
  stop_on: stopSection.optional().describe("When to trigger an emergency stop."),
};
