import { z } from "zod";
import {
  actionSchema,
  type ErrorReply,
  HoldpointError,
  type Proposal,
  proposalSchema,
  readJson,
  toErrorReply,
  validate,
} from "#protocol";
import { isObject } from "../state.ts";

/** It becomes a file name. */
const taskIdSchema = z
  .union([z.string(), z.int().nonnegative().transform(String)], "use text, or a whole number")
  .refine(
    (id) => /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:@=+ -]*$/u.test(id) && !id.includes("..") && Buffer.byteLength(id) <= 200,
    {
      error: "use up to 200 letters, digits or _.:@=+-, starting with a letter or digit, with no separator and no ..",
    },
  );

/** Unknown fields are errors, so that a misspelt restriction is never dropped. */
const envelopeSchema = proposalSchema
  .omit({ id: true, facts: true })
  .extend({
    task_id: taskIdSchema,
    action: actionSchema.optional(),
    command: z.string().optional(),
    metadata: z.unknown().optional(),
  })
  .refine(({ action, command }) => (action === undefined) !== (command === undefined), "give either action or command");

/** `taskId` is there wherever a result file can be named. */
export type Task = { taskId: string; proposal: Proposal } | ({ taskId?: string } & ErrorReply);

export function readTask(line: Uint8Array): Task {
  let taskId: string | undefined;
  try {
    const value = readJson(line, "task");
    if (!isObject(value))
      throw new HoldpointError("invalid_request", "The task is not a JSON object. Write one on each line.");
    taskId = taskIdSchema.safeParse(value.task_id).data;
    // Many writers spell an unset field as null.
    const given = Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null));
    const { task_id, command, metadata: _, action: own, ...rest } = validate(envelopeSchema, given, "task");
    const action = own ?? validate(actionSchema, { kind: "shell", command }, "task");
    return {
      taskId: task_id,
      proposal: { ...rest, action, execute: rest.execute ?? !["intent", "batch"].includes(action.kind) },
    };
  } catch (error) {
    return { taskId, ...toErrorReply(error) };
  }
}
