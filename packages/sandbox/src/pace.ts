import { setImmediate } from "node:timers/promises";

const SLICE_MS = 4;
let sliceStart = 0;

/** Synchronous file calls are several times faster, so long loops use them and call this to let other work run. */
export async function pace(): Promise<void> {
  if (performance.now() - sliceStart < SLICE_MS) return;
  await setImmediate();
  sliceStart = performance.now();
}
