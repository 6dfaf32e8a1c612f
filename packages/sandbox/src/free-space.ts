import { statfsSync } from "node:fs";
import { HoldpointError } from "#protocol";
import { formatBytes } from "./limits.ts";

/** Actions leave this much free, for the servers and the record that may share their disk. */
export const FLOOR_BYTES = 256 * 2 ** 20;
/** An action that writes no more than this may go down to half the floor, so that it does not fail for another's sake. */
export const SMALL_BYTES = 2 ** 20;

export class NoRoom extends HoldpointError {
  constructor(message: string) {
    super("too_large", message);
  }
}

/** Without end, on a file system that states no size. */
export function freeBytes(folder: string): number {
  const { blocks, bavail, bsize } = statfsSync(folder);
  return blocks === 0 ? Number.POSITIVE_INFINITY : bavail * bsize;
}

/** Whether an action that writes `written` in all may leave only `left` free. */
export function mayLeave(left: number, written: number): boolean {
  return written <= 0 || left >= (written <= SMALL_BYTES ? FLOOR_BYTES / 2 : FLOOR_BYTES);
}

export function shortage(free: number): string {
  const amounts = `the disk has ${formatBytes(free)} free, and ${formatBytes(FLOOR_BYTES)} must stay free`;
  return `${amounts}. A person can free space on the disk of Holdpoint's state folder.`;
}

/** Throws `NoRoom` unless `bytes` more may be written there, after `written` so far. `what` begins its message. */
export function needRoom(folder: string, what: string, bytes: number, written = 0): void {
  const free = freeBytes(folder);
  if (bytes <= 0 || mayLeave(free - bytes, written + bytes)) return;
  throw new NoRoom(`${what} needs at least ${formatBytes(written + bytes)}, but ${shortage(free + written)}`);
}

/** By size and not by device, since the subvolumes of one disk have a device each. */
export function shareDisk(first: string, second: string): boolean {
  const [one, other] = [statfsSync(first), statfsSync(second)];
  return one.type === other.type && one.blocks === other.blocks;
}
