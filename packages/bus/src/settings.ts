import { readFileSync } from "node:fs";
import { z } from "zod";
import { messageOf, validate } from "#protocol";

export type Environment = Readonly<Record<string, string | undefined>>;

/** Reads settings from environment variables. An empty one counts as unset, as Compose and Helm write them. */
export function readSettings<Schema extends z.ZodType>(schema: Schema, env: Environment): z.output<Schema> {
  return validate(schema, Object.fromEntries(Object.entries(env).filter(([, value]) => value)), "environment");
}

/** A setting that names a file. Its value is the file's content. */
export const fileSetting = z.string().transform((path, context) => {
  try {
    return readFileSync(path);
  } catch (error) {
    context.addIssue(`cannot read the file (${messageOf(error)})`);
    return z.NEVER;
  }
});
