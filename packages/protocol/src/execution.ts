import { z } from "zod";
import { impactSchema } from "./preview.ts";
import { updatesSubject } from "./subjects.ts";

export * from "./preview.ts";

/** What a status says of a run in the executor, or of one whose changes a hook has measured. */
export const executionStatusSchema = z.object({
  workspace: z.string().optional().describe("The workspace that it acts in."),
  startedAt: z.iso.datetime().optional(),
  impact: z.string().optional().describe("What it was measured to change. Absent when that was not measured."),
  counts: impactSchema.optional(),
  unmeasured: z.string().optional().describe("Why it was put to a person without a preview."),
});

/** What a running action has printed beyond the offsets asked for. */
export const liveOutputSchema = z.object({ stdout: z.string(), stderr: z.string() });
export type LiveOutput = z.infer<typeof liveOutputSchema>;

/** Carries `{id, stream, text}` while an action runs. */
export function outputSubject(agent: string, id: string): string {
  return `${updatesSubject(agent, id)}.output`;
}

const lost = z.string().optional().describe("What the undo cannot bring back.");

export const undoReportSchema = z.object({
  undone: z.array(z.object({ id: z.string(), impact: z.string(), lost })).describe("Newest first."),
  refused: z.object({ id: z.string(), why: z.string() }).optional().describe("The action at which it stopped."),
  waiting: z
    .object({
      id: z.string(),
      request: z.string(),
      lost,
      impact: z.string().optional().describe("What the undo would do."),
      isUnderWay: z.boolean().optional().describe("It waits for nobody, and is only taking long."),
    })
    .optional()
    .describe("The action at which it stopped because its undo, which is a request of its own, has not ended."),
  remaining: z
    .array(z.object({ id: z.string(), why: z.string() }))
    .optional()
    .describe("Actions of which a remote part stands."),
});
export type UndoReport = z.infer<typeof undoReportSchema>;
