import { z } from "zod";
import { EFFECT_KINDS, RISKS, SCOPES, TRAITS } from "./effect-kinds.ts";
import { PLACE_PARTS } from "./place.ts";

export const placeSchema = z.partialRecord(z.enum(PLACE_PARTS), z.string());

export const effectSchema = z.object({
  kind: z.enum(EFFECT_KINDS),
  target: z.string().describe('An absolute path or glob, a branch, a URL, a resource, a program, or "unknown".'),
  scope: z.enum(SCOPES),
  network: z.boolean(),
  risk: z.enum(RISKS),
  why: z.string().describe("A clause that an approver can read."),
  traits: z.array(z.enum(TRAITS)).optional(),
  part: z.string().optional().describe("The part of the command that has this effect."),
  partIndex: z.int().nonnegative().optional().describe("The part of a batch that has this effect, from 0."),
  program: z.string().optional().describe("The program that has it. Every program that would run has an effect."),
  host: z.string().optional().describe("The host that it contacts, where that is known."),
  place: placeSchema.optional().describe('Where a remote effect lands. A part may be "unknown".'),
  folder: z.string().optional().describe("For a path outside the workspace: the folder that a yes is remembered for."),
  instructions: z
    .string()
    .optional()
    .describe("A digest of the files and input that its program takes instructions from."),
  count: z.int().nonnegative().optional().describe("How many files, rows or objects it covers, where that is known."),
  times: z
    .union([z.int(), z.literal("unknown")])
    .optional()
    .describe("How often its `part` may run, where that is more than once."),
  unrestorable: z.int().nonnegative().optional().describe("How many of those files git cannot restore."),
  safer: z.string().optional().describe("A safer way to the same end."),
});
export type Effect = z.infer<typeof effectSchema>;

export function rowsIn(effects: readonly Effect[]): number {
  return effects.reduce((sum, { count = 0 }) => sum + count, 0);
}
