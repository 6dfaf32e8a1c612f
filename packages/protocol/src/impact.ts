import { z } from "zod";
import { effectSchema } from "./effect.ts";

export const changedFileSchema = z.object({
  path: z.string().describe("Relative to the workspace, where it lies in it."),
  change: z.enum(["created", "changed", "deleted", "renamed", "mode"]),
  type: z.enum(["file", "folder", "link", "special"]),
  from: z.string().optional().describe("The old path of a renamed file."),
  modes: z.tuple([z.string(), z.string()]).optional().describe("The old and the new mode, in octal."),
  target: z.string().optional().describe("Where a link leads."),
  unrestorable: z.boolean().optional().describe("True when git does not hold the content that would be lost."),
  diff: z.string().optional().describe("Unified hunks, without file headers."),
  noDiff: z.enum(["binary", "too large", "secret"]).optional(),
});
export type ChangedFile = z.infer<typeof changedFileSchema>;

/** What an action was measured to change. It holds counts only, so it can be shown and recorded anywhere. */
export const impactSchema = z.object({
  summary: z.string().describe('Such as "Deletes 200 files, 3 of them not in git".'),
  created: z.int(),
  changed: z.int(),
  deleted: z.int(),
  renamed: z.int(),
  unrestorable: z.int().describe("Changed or deleted files whose content git does not hold."),
  buildOutput: z.int().describe("Git-ignored files, which the other counts leave out."),
  undoable: z.boolean(),
});
export type Impact = z.infer<typeof impactSchema>;

/** The files behind an impact, the riskiest first. Diffs can hold secrets, so it is stored encrypted. */
export const changeListSchema = z.object({
  files: z.array(changedFileSchema),
  omitted: z.int().describe("How many more there are."),
});
export type ChangeList = z.infer<typeof changeListSchema>;

/** What an action that the agent ran itself was measured to change. */
export const measuredSchema = z.object({
  impact: impactSchema,
  effects: z.array(effectSchema).max(100),
  list: changeListSchema.optional(),
});
export type Measured = z.infer<typeof measuredSchema>;
