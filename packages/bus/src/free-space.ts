import { statfsSync } from "node:fs";
import { HoldpointError } from "#protocol";
import type { Environment } from "./settings.ts";

const MEBIBYTE = 2 ** 20;
/** Left for the proposals under way, for stops, and for the servers' own housekeeping. */
const FLOOR_MEBIBYTES = 64;

/** Why the disk that holds this folder can take no new work, if it cannot. `then` says what follows once it can. */
export function lackOfSpace(folder: string, then: string): HoldpointError | undefined {
  const { bavail, bsize } = statfsSync(folder);
  const free = Math.floor((bavail * bsize) / MEBIBYTE);
  if (free >= FLOOR_MEBIBYTES) return undefined;
  const cause = `The disk that holds ${folder} is full: ${free} MiB are free, and Holdpoint needs ${FLOOR_MEBIBYTES}.`;
  return new HoldpointError("unavailable", `${cause} ${then}`);
}

/** The refusal for new work, while the disk on which `up` keeps its servers' data is full. */
export function fullDisk({ HOLDPOINT_DATA_FOLDER: folder }: Environment): HoldpointError | undefined {
  if (!folder) return undefined;
  return lackOfSpace(folder, "Nothing new is decided until a person frees some space; it then goes on by itself.");
}
