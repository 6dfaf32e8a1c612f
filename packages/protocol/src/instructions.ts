import { z } from "zod";
import { UNBOUND } from "./effect-kinds.ts";

/** How a path is read: which of a folder's files count, and which others they name. */
export type InstructionFormat =
  | "file"
  | "value" // Data that may be a secret, which is checked and never shown.
  | "script"
  | "manifests"
  | "kustomization"
  | "chart"
  | "deployment"
  | "terraform"
  | "playbook"
  | "compose"
  | "sql"
  | "migrations"
  | "makefile"
  | "tasks"
  | "scripts";

export const instructionFileSchema = z.strictObject({
  path: z.string(),
  digest: z.string().describe(`Changes whenever the file does. "${UNBOUND}" where it could not be read.`),
  namespaces: z
    .array(z.string())
    .optional()
    .describe('Of the objects in a manifest. "" stands for the command\'s own.'),
  text: z.string().optional(),
  note: z.string().optional().describe("Why the text is left out or cut short."),
});
export type InstructionFile = z.infer<typeof instructionFileSchema>;

export const shownFileSchema = z.object(instructionFileSchema.omit({ digest: true, namespaces: true }).shape);
export type ShownFile = z.infer<typeof shownFileSchema>;

export const revisionSchema = z
  .object({ times: z.int(), why: z.string() })
  .describe("Its files, its place or what it would change moved after it was approved, so it was decided afresh.");
export type Revision = z.infer<typeof revisionSchema>;
