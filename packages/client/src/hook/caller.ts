import { closeSync, openSync } from "node:fs";

/** What only the process that the host started can know. */
export interface Caller {
  parent: number;
  hasTerminal: boolean;
}

function hasTerminal(): boolean {
  try {
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch {
    return false;
  }
}

export function thisCaller(): Caller {
  return { parent: process.ppid, hasTerminal: hasTerminal() };
}
