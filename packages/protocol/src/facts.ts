import { z } from "zod";
import { placeSchema } from "./effect.ts";
import { instructionFileSchema } from "./instructions.ts";

const count = z.int().nonnegative();

const contentsSchema = z.strictObject({
  files: count,
  unrestorable: count.describe("How many of the files git cannot restore."),
  edited: count.optional().describe("How many are tracked by git and hold uncommitted changes."),
  uncompared: count.optional().describe("How many more may hold such changes, since they could not be compared."),
  absent: z.boolean().optional().describe("True when nothing at all is at the path."),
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
  usualPaths: z
    .record(z.string(), z.string())
    .optional()
    .describe("What a path is usually called, from the home folder, if a variable or symlink has moved its folder."),
  contents: z.record(z.string(), contentsSchema).optional().describe("What is at a path or glob that would be lost."),
  plainFiles: z.array(z.string()).optional().describe("Paths that are known to be files, and not folders."),
  untracked: z
    .record(z.string(), z.strictObject({ files: count, own: z.boolean().optional() }))
    .optional()
    .describe("What `git clean` would delete, by PATH#unignored or PATH#all, and whether this session made all of it."),
  own: z
    .record(z.string(), z.enum(["files", "edits"]))
    .optional()
    .describe("Paths at which this agent session made all the files, or all the uncommitted changes."),
  folders: z
    .record(
      z.string(),
      z.strictObject({
        root: z.string(),
        kind: z.enum(["folder", "tree", "linked"]),
        holdsSecrets: z.boolean().optional(),
      }),
    )
    .optional()
    .describe(
      "The working tree that holds a path, or else its folder. A `linked` tree shares the workspace's repository.",
    ),
  ports: z
    .record(z.string(), z.enum(["own", "free"]))
    .optional()
    .describe("Loopback ports on which a server of this agent session listens, or nothing does."),
  page: z.string().optional().describe("The URL of the page that the tool's browser shows."),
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

/** What an agent session's calls last left at a path. */
export interface OwnEntry {
  /** Nothing stood there before, and it holds nobody else's work. */
  isNew: boolean;
  /** Absent for a folder or a link. */
  file?: { size: number; modifiedAt: number };
  /** Git's ids of the content that the session started from, and of each that it has written since. */
  versions: string[];
}
