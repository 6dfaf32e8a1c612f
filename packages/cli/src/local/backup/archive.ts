// A backup is a gzipped tar of the state folder, with a manifest. The system's own tar reads and writes it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { z } from "zod";

export const MANIFEST = "backup.json";
export const manifestSchema = z.object({ version: z.literal(1), backedUpAt: z.iso.datetime() });

/** Folders in the state folder, for a restore under way and for what one has replaced. */
export const RESTORING = "restoring";
export const REPLACED = "replaced";

/** Returns what tar complained of, if it failed. */
export async function tar(args: string[], archive: { from: number } | { to: number }): Promise<string | undefined> {
  const [input, output] = "from" in archive ? [archive.from, "ignore" as const] : ["ignore" as const, archive.to];
  const child = spawn("tar", args, { stdio: [input, output, "pipe"], env: { PATH: process.env.PATH } });
  const [[code], complaints] = await Promise.all([once(child, "close"), child.stderr ? text(child.stderr) : ""]);
  return code === 0 ? undefined : (complaints.trim().split("\n")[0] ?? "");
}
