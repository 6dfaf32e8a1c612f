import { z } from "zod";
import { impactSchema } from "./impact.ts";
import { updatesSubject } from "./subjects.ts";

export * from "./impact.ts";

/** What a status says of a run in the executor, or of one whose changes a hook has measured. */
export const executionStatusSchema = z.object({
  workspace: z.string().optional().describe("The workspace that it acts in."),
  startedAt: z.iso.datetime().optional(),
  impact: z.string().optional().describe("What it was measured to change. Absent when that was not measured."),
  counts: impactSchema.optional(),
});

/** What a running action has printed beyond the offsets asked for. */
export const liveOutputSchema = z.object({ stdout: z.string(), stderr: z.string() });
export type LiveOutput = z.infer<typeof liveOutputSchema>;

/** Carries `{id, stream, text}` while an action runs. */
export function outputSubject(agent: string, id: string): string {
  return `${updatesSubject(agent, id)}.output`;
}

export const undoReportSchema = z.object({
  undone: z.array(z.object({ id: z.string(), impact: z.string() })).describe("Newest first."),
  refused: z.object({ id: z.string(), why: z.string() }).optional().describe("The action at which it stopped."),
});
export type UndoReport = z.infer<typeof undoReportSchema>;
