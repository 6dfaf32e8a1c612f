// A thing that is not there is a fact. Any other error is a failed look-up, and is left to be thrown.
import { stat } from "node:fs/promises";

/** The last is for a name with a part that is only known at run time. */
const ABSENT = ["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"];

export function codeOf(error: unknown): unknown {
  return typeof error === "object" && error !== null && "code" in error ? error.code : undefined;
}

export function ifAbsent(error: unknown): undefined {
  if (ABSENT.includes(String(codeOf(error)))) return undefined;
  throw error;
}

/** As `ifAbsent`, for a look into a folder. Another user's closed folder is closed to the action too; it could open its own. */
export async function ifOutOfReach(folder: string, error: unknown): Promise<undefined> {
  if (codeOf(error) !== "EACCES") return ifAbsent(error);
  const stats = await stat(folder).catch((above: unknown) =>
    codeOf(above) === "EACCES" ? undefined : ifAbsent(above),
  );
  if (stats && stats.uid === process.getuid?.()) throw error;
  return undefined;
}
