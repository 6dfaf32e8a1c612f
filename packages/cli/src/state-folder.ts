import { randomUUID } from "node:crypto";
import { link, mkdir, open, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { z } from "zod";
import { hasCode, stateDir } from "#client/state";
import { HoldpointError } from "#protocol";

export { hasCode, stateDir };

/** Reads one of Holdpoint's own JSON files, if it is there. */
export async function readStateFile<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  try {
    return schema.parse(JSON.parse(await readFile(path, "utf8")));
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    if (error instanceof Error && "syscall" in error) throw error;
    const next = "Run `holdpoint restore` with a backup, or upgrade Holdpoint.";
    throw new HoldpointError("conflict", `${path} is damaged, or was written by a newer Holdpoint. ${next}`);
  }
}

/** Writes a file that only its owner can read, whole or not at all. */
export function writePrivate(path: string, text: string): Promise<void> {
  return viaDraft(path, text, (draft) => rename(draft, path));
}

/** As `writePrivate`, but only where there is no such file. Of several callers, exactly one gets true. */
export function createPrivate(path: string, text: string): Promise<boolean> {
  return viaDraft(path, text, (draft) =>
    link(draft, path).then(
      () => true,
      (error: unknown) => (hasCode(error, "EEXIST") ? false : Promise.reject(error)),
    ),
  );
}

async function viaDraft<Outcome>(
  path: string,
  text: string,
  publish: (draft: string) => Promise<Outcome>,
): Promise<Outcome> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = join(dirname(path), `.${randomUUID()}.draft`);
  try {
    const file = await open(draft, "wx", 0o600);
    await file
      .writeFile(text)
      .then(() => file.sync())
      .finally(() => file.close());
    return await publish(draft);
  } finally {
    await rm(draft, { force: true });
  }
}
