// What a run has written, told by the time of change. `find` runs in a sandbox, where it can enter folders that an
// action has shut, and where a link that another action swaps in leads to nothing that it could delete.
import { FLOOR_BYTES, freeBytes, SMALL_BYTES } from "../free-space.ts";
import { runHelper } from "../helper.ts";

export interface NewFiles {
  bwrap: string;
  folder: string;
  since: number;
}

async function find({ bwrap, folder, since }: NewFiles, expression: string[]): Promise<string> {
  const sandbox = ["--unshare-user", "--cap-add", "CAP_DAC_OVERRIDE", "--ro-bind", "/", "/", "--bind", folder, folder];
  const search = ["find", folder, "-newerct", `@${since / 1000}`, ...expression];
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` };
  return (await runHelper(bwrap, [...sandbox, ...search], { env })).stdout.toString();
}

/** The space that they take. A file with several names counts once. */
export async function sizeOf(files: NewFiles): Promise<number> {
  const lines = new Set((await find(files, ["-printf", "%b %i\\n"])).split("\n"));
  return [...lines].reduce((sum, line) => sum + 512 * (Number.parseInt(line, 10) || 0), 0);
}

/** Folders and empty files stay, since another sandbox may have something mounted on them. */
export async function removeNewFiles(files: NewFiles): Promise<void> {
  // The agent's other runs may have written some of them, so a few are spared while that does no harm.
  if ((await sizeOf(files)) <= SMALL_BYTES && freeBytes(files.folder) >= FLOOR_BYTES / 2) return;
  await find(files, ["-type", "f", "-size", "+0", "-delete"]);
}
