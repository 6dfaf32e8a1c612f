import { z } from "zod";
import { RISKS, SCOPES } from "#protocol";
import { BUILT_IN_RULES } from "../vocabulary.ts";
import { enforcementField } from "./agents.ts";
import { choiceField, listField, sectionField, textField } from "./fields.ts";
import { stopScopeField } from "./limits.ts";
import { verdictField } from "./matrix.ts";
import { hostField, kindField, namePatternField, placeField, programField, targetField } from "./patterns.ts";

function anyOf<Item extends z.ZodType>(item: Item, description: string): z.ZodOptional<z.ZodType<z.output<Item>[]>> {
  return listField(item)
    .refine((items) => items.length > 0, "an empty list matches nothing: name a value, or remove the key")
    .optional()
    .describe(description);
}

const matchSection = sectionField({
  kind: anyOf(kindField, "Kinds of effect, such as git.push or git.*."),
  target: anyOf(targetField, "Globs over the path, branch, URL or resource."),
  program: anyOf(programField, "The program that has the effect."),
  host: anyOf(hostField, "The host that is contacted."),
  place: placeField.optional(),
  risk: anyOf(choiceField(RISKS), "The effect's risk."),
  scope: anyOf(choiceField(SCOPES), "Where the effect lands."),
  agent: anyOf(namePatternField, "Agents' names."),
  group: anyOf(textField, "Names under `groups`."),
  environment: anyOf(namePatternField, "Environments."),
  platform: anyOf(namePatternField, "Platforms."),
  during: anyOf(textField, "Names under `windows`: one of them is open."),
  outside: anyOf(textField, "Names under `windows`: none of them is open."),
});

const ruleSection = sectionField({
  id: textField.refine((id) => /^\w[\w.-]{0,127}$/.test(id), "use letters, digits, - and _, such as no-force-push"),
  match: matchSection.optional().describe("Every key must match. A list matches when any of its values does."),
  when: z
    .preprocess((value) => (typeof value === "boolean" ? String(value) : value), textField)
    .optional()
    .describe("A CEL condition."),
  verdict: verdictField.optional(),
  cost: z
    .preprocess((value) => (typeof value === "number" ? String(value) : value), textField)
    .optional()
    .describe("What a matching action costs: a number, or CEL such as action.arguments.amount."),
  message: textField.optional().describe("What the agent and the approver are told."),
  next: textField.optional().describe("What the agent can do instead."),
  lifts: listField(choiceField(BUILT_IN_RULES)).optional().describe("Built-in rules to switch off for what matches."),
  stop: stopScopeField.optional().describe("What to stop when this rule blocks."),
  enforcement: enforcementField,
})
  .refine(({ match = {}, when }) => when !== undefined || Object.keys(match).length > 0, {
    error: 'a rule needs match or when; for every effect, write match: { kind: "*" }',
  })
  .refine(({ verdict, cost }) => verdict !== undefined || cost !== undefined, {
    error: "a rule needs a verdict (allow, ask or block), a cost, or both",
  })
  .refine(({ verdict, lifts }) => verdict !== undefined || lifts === undefined, {
    path: ["lifts"],
    error: "only a rule with a verdict can lift",
  })
  .refine(({ match, verdict }) => verdict !== "allow" || !Array.isArray(match?.place), {
    path: ["match", "place"],
    error: "a rule that allows must name the part, such as {context: staging}: a namespace could bear that name too",
  })
  .refine(({ stop, verdict }) => stop === undefined || verdict === "block", {
    path: ["stop"],
    error: "only a rule that blocks can stop",
  });
export type RuleSettings = z.output<typeof ruleSection>;

export const rulesSection = z.preprocess((rules) => (rules === null ? [] : rules), listField(ruleSection));
