import { randomBytes } from "node:crypto";
import { existsSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HoldpointError } from "#protocol";
import type { Environment } from "./settings.ts";

const MEBIBYTE = 2 ** 20;
/** Left for the proposals under way, for stops, and for the servers' own housekeeping. */
const FLOOR_MEBIBYTES = 64;
const RESERVE_BYTES = 4 * MEBIBYTE;

const reserveIn = (folder: string): string => join(folder, "reserve");

/** Why the disk that holds this folder can take no new work, if it cannot. `then` says what follows once it can. */
export function lackOfSpace(folder: string, then: string): HoldpointError | undefined {
  const { blocks, bavail, bsize } = statfsSync(folder);
  const free = Math.floor((bavail * bsize) / MEBIBYTE);
  // Some file systems state no size.
  if (free >= FLOOR_MEBIBYTES || blocks === 0) return undefined;
  const cause = `The disk that holds ${folder} is full: ${free} MiB are free, and Holdpoint needs ${FLOOR_MEBIBYTES}.`;
  return new HoldpointError("unavailable", `${cause} ${then}`);
}

/** The refusal for new work, while the disk on which `up` keeps its servers' data is full. */
export function fullDisk({ HOLDPOINT_DATA_FOLDER: folder }: Environment): HoldpointError | undefined {
  if (!folder) return undefined;
  return lackOfSpace(
    folder,
    "Until a person frees some space, nothing is decided. What was refused must then be sent again.",
  );
}

/** Sets a little of that disk aside, if none is. */
export function keepReserve({ HOLDPOINT_DATA_FOLDER: folder }: Environment): void {
  // Random, so that no file system compresses it.
  if (folder && !existsSync(reserveIn(folder))) writeFileSync(reserveIn(folder), randomBytes(RESERVE_BYTES));
}

/** Makes room for an emergency stop, where the disk is full. */
export function spendReserve(env: Environment): void {
  if (fullDisk(env)) rmSync(reserveIn(env.HOLDPOINT_DATA_FOLDER ?? ""), { force: true });
}
