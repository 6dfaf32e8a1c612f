import { z } from "zod";
import { placeSchema } from "./effect.ts";
import { instructionFileSchema } from "./instructions.ts";

const count = z.int().nonnegative();

const contentsSchema = z.strictObject({
  files: count,
  unrestorable: count.describe("How many of the files git cannot restore."),
  edited: count.optional().describe("How many are tracked by git and hold uncommitted changes."),
  uncompared: count.optional().describe("How many more may hold such changes, since they could not be compared."),
  partial: z.boolean().optional().describe("True when counting stopped early, so that the figures are a floor."),
});

/** What a caller that can see the workspace knows. Facts that it has not got are left out; a look-up that failed is a `failure`. */
export const factsSchema = z.strictObject({
  branch: z.string().optional(),
  pushBranch: z.string().optional().describe("The remote branch that a bare `git push` would update."),
  kubeContext: z.string().optional(),
  cloudProfile: z.string().optional(),
  variables: z
    .record(z.string(), z.string())
    .optional()
    .describe('Variables that steer a remote client, without credentials. "" where one is not set.'),
  places: z
    .record(z.string(), placeSchema)
    .optional()
    .describe("Where a client's settings files point it, by SYSTEM#FILE#NAME."),
  realPaths: z.record(z.string(), z.string()).optional().describe("Where a path leads, if a symlink redirects it."),
  contents: z.record(z.string(), contentsSchema).optional().describe("What is at a path or glob that would be lost."),
  scripts: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      "The text of a shell script by its path, a package.json script by FOLDER#NAME, or a make recipe by MAKEFILE#TARGET.",
    ),
  instructions: z
    .record(z.string(), z.array(instructionFileSchema))
    .optional()
    .describe("The files that the action takes instructions from, such as manifests and SQL, by PATH#FORMAT."),
  largeScripts: z.array(z.string()).optional().describe("The paths of shell scripts that are too large to give."),
  failure: z.string().optional().describe("Why a look-up failed. The action is then blocked."),
});
export type Facts = z.infer<typeof factsSchema>;
