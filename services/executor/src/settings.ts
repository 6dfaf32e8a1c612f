import type { Policy } from "#rules";
import { DEFAULT_UNDO_LIMITS, type RunLimits, type UndoLimits } from "#sandbox";

const GIB = 2 ** 30;
/** The policy service gives a run up for lost after a day. */
const LONGEST_RUN_SECONDS = 23 * 3600;

export const DEFAULT_MAX_ROWS = 1000;

export function runLimits({ settings: { execution = {} } }: Policy): RunLimits {
  return {
    seconds: Math.min(execution.max_time ?? 600, LONGEST_RUN_SECONDS),
    memoryBytes: execution.max_memory ?? 4 * GIB,
    processes: execution.max_processes ?? 512,
    outputBytes: execution.max_output ?? 64 * 2 ** 20,
    diskBytes: execution.max_disk ?? 4 * GIB,
  };
}

export function undoLimits({ settings: { execution = {} } }: Policy): UndoLimits {
  const { max_size: bytes = DEFAULT_UNDO_LIMITS.bytes, max_age: seconds = DEFAULT_UNDO_LIMITS.seconds } =
    execution.undo ?? {};
  return { bytes, seconds };
}
