import { z } from "zod";
import { effectSchema } from "./effect.ts";

export const PREVIEWED_SYSTEMS = ["postgres", "kubernetes", "terraform", "git"] as const;
export type PreviewedSystem = (typeof PREVIEWED_SYSTEMS)[number];

export const changedItemSchema = z.object({
  path: z.string().describe("A file, relative to the workspace where it lies in it. Or else the item's name."),
  change: z.enum(["created", "changed", "deleted", "replaced", "renamed", "mode"]),
  type: z.enum(["file", "folder", "link", "special", "rows", "schema", "object", "resource", "ref"]),
  from: z.string().optional().describe("The old path of a renamed file."),
  modes: z.tuple([z.string(), z.string()]).optional().describe("The old and the new mode, in octal."),
  target: z.string().optional().describe("Where a link leads."),
  note: z.string().optional().describe('Such as "37 rows deleted", or the lock that it takes.'),
  unrestorable: z.boolean().optional().describe("Git does not hold the file's content, or undo cannot bring it back."),
  diff: z.string().optional().describe("Unified hunks, without file headers."),
  noDiff: z.enum(["binary", "too large", "secret"]).optional(),
});
export type ChangedItem = z.infer<typeof changedItemSchema>;

const fileImpactSchema = z.object({
  summary: z.string().describe('Such as "Deletes 200 files, 3 of them not in git".'),
  created: z.int(),
  changed: z.int(),
  deleted: z.int(),
  renamed: z.int(),
  unrestorable: z.int().describe("Lost files whose content git does not hold, or remote items that cannot come back."),
  buildOutput: z.int().describe("Git-ignored files, which the other counts leave out."),
  undoable: z.boolean(),
});

/** What an action was measured to change. It holds counts and names only, so it can be shown and recorded anywhere. */
export const impactSchema = fileImpactSchema.extend({
  system: z
    .enum(PREVIEWED_SYSTEMS)
    .optional()
    .describe("Whose rows, objects, resources or refs it counts, if not files."),
  names: z.array(z.string()).optional().describe("The first 100 of the remote items."),
});
export type Impact = z.infer<typeof impactSchema>;

/** The items behind an impact, the riskiest first. Diffs can hold secrets, so it is stored encrypted. */
export const changeListSchema = z.object({
  remote: z.array(changedItemSchema).optional(),
  files: z.array(changedItemSchema),
  omitted: z.int().describe("How many more there are."),
});
export type ChangeList = z.infer<typeof changeListSchema>;

/** What an approver is shown of a change, to files or to a remote system. */
export const previewSchema = changeListSchema.extend({ impact: impactSchema });
export type Preview = z.infer<typeof previewSchema>;

/** What an action that the agent ran itself was measured to change. */
export const measuredSchema = z.object({
  impact: fileImpactSchema,
  effects: z.array(effectSchema).max(100),
  list: changeListSchema.omit({ remote: true }).optional(),
});
export type Measured = z.infer<typeof measuredSchema>;

/** What a remote change's summary ends with, by how much of it an undo brings back. */
export const UNDO_CAVEATS = { whole: "", partly: ". Cannot be fully undone", never: ". Cannot be undone" };

export const withoutCaveat = (summary: string): string => summary.replace(/\. Cannot be (?:fully )?undone$/, "");
