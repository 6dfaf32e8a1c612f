// The kernel refuses to grow a file far past the disk limit. Only the program learns of that, and its file stays short.
import type { Result } from "#protocol";
import type { Change } from "../changes/change.ts";

export const KILLED_BY_SIGXFSZ = 153;
/** As C, Python, Go and Node word it, which ignore the signal or may, and as a shell reports the signal. */
export const TOO_LARGE = /[:\]] [Ff]ile too large|\bEFBIG\b|File size limit exceeded/;
/** The wordings that a program hardly prints for reasons of its own. */
const REFUSED = /line \d+: +\d+ File size limit exceeded|EFBIG: file too large|\[Errno 27\] File too large/;

export function wasRefusedGrowth({ exitCode, stderr }: Result): boolean {
  return exitCode === KILLED_BY_SIGXFSZ || REFUSED.test(stderr);
}

/** Whether a run met that limit and left a file empty, so that its files are not what it meant to write. */
export function metFileSizeLimit(result: Result, changes: Change[]): boolean {
  const leftEmpty = changes.some(({ after }) => after?.type === "file" && after.size === 0);
  return leftEmpty && wasRefusedGrowth(result);
}
