/** What one run may use. */
export interface RunLimits {
  seconds: number;
  memoryBytes: number;
  processes: number;
  /** Output beyond this ends the run. Less than this is kept. */
  outputBytes: number;
  /** What the run may write to disk. */
  diskBytes: number;
}

export interface UndoLimits {
  bytes: number;
  seconds: number;
}

export const DEFAULT_UNDO_LIMITS: UndoLimits = { bytes: 2 * 2 ** 30, seconds: 7 * 86_400 };

/** Why a run was ended early. Exit codes follow timeout(1) and the shell. */
export interface Ending {
  exitCode: number;
  why: string;
  /** The limit that ended it, if one did. */
  limit?: "time" | "memory" | "processes" | "output" | "disk";
}

export const KILLED = 137;
export const CANCELLED: Ending = { exitCode: KILLED, why: "It was stopped before it finished." };

export function overLimit(limit: NonNullable<Ending["limit"]>, limits: RunLimits): Ending {
  const amount = {
    time: `${limits.seconds} s`,
    memory: formatBytes(limits.memoryBytes),
    processes: String(limits.processes),
    output: formatBytes(limits.outputBytes),
    disk: formatBytes(limits.diskBytes),
  }[limit];
  const why = `It was stopped at the ${limit} limit of ${amount}. Do less at once, or ask an operator to raise execution.max_${limit}.`;
  return { exitCode: limit === "time" ? 124 : KILLED, why, limit };
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}
