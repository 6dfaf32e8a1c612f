import { z } from "zod";
import { effectSchema } from "./effect.ts";
import { LAYERS, RISKS } from "./effect-kinds.ts";
import { VERDICTS } from "./verdict.ts";

export const reasonSchema = z.object({
  rule: z.string(),
  message: z.string(),
  effect: z.int().nonnegative().optional().describe("The index of the effect that the rule spoke about."),
});
export type Reason = z.infer<typeof reasonSchema>;

export const observationSchema = reasonSchema.extend({ verdict: z.enum(VERDICTS) });
export type Observation = z.infer<typeof observationSchema>;

/** A decision before it has an id. */
export const rulingSchema = z.object({
  verdict: z.enum(VERDICTS),
  risk: z.enum(RISKS),
  effects: z.array(effectSchema),
  reasons: z.array(reasonSchema).describe("The rules that gave the verdict."),
  next: z.string().describe("What the agent can do next."),
  cost: z.number().optional().describe("What counts toward limits: the higher of the declared cost and the rules'."),
  costRule: z.string().optional().describe("The rule that worked the cost out. Without it, the cost is as declared."),
  reliesOn: z.array(z.enum(LAYERS)).optional().describe("The layers without which more would have been asked."),
  elevations: z.array(z.string()).optional().describe("The elevations without which it would have been stricter."),
  observed: z.array(observationSchema).optional().describe("Verdicts that were recorded and not applied."),
  policy: z.string().optional().describe("The hash of the policy that decided."),
  memory: z
    .object({ secretRead: z.boolean().optional(), tightened: z.boolean().optional(), halted: z.boolean().optional() })
    .optional()
    .describe("In the audit trail: what was remembered of the agent and bore on the verdict."),
});
export type Ruling = z.infer<typeof rulingSchema>;

export const decisionSchema = z.object({ id: z.string(), ...rulingSchema.shape });
export type Decision = z.infer<typeof decisionSchema>;
