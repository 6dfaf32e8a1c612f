import { chmodSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import { pace } from "./pace.ts";
import { isMissing, statIfThere } from "./paths.ts";

const SLASH = Buffer.from("/");

/** Removes a folder of Holdpoint's own, whatever modes and names an action has left in it. */
export async function removeTree(folder: string | Buffer): Promise<void> {
  const path = Buffer.from(folder);
  const stats = statIfThere(path);
  try {
    if (!stats?.isDirectory()) return unlinkSync(path);
    if ((stats.mode & 0o700) !== 0o700) chmodSync(path, 0o700);
    for (const name of readdirSync(path, "buffer")) await removeTree(Buffer.concat([path, SLASH, name]));
    rmdirSync(path);
  } catch (error) {
    if (!isMissing(error)) throw error;
  } finally {
    await pace();
  }
}
