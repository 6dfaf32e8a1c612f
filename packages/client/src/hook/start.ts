// All that a call runs when a standby answers it. This is compiled afresh each time, so it stays small.
import { read, writeSync } from "node:fs";
import { hasCode } from "../state.ts";
import { thisCaller } from "./caller.ts";
import type * as Core from "./main.ts";
import type { Response } from "./respond.ts";
import { askStandby, PATIENCE_MS } from "./standby/ask.ts";
import { sessionIn, standbyPlace } from "./standby/place.ts";

const CHUNK_BYTES = 64 * 1024;

/** By descriptor, since setting up `process.stdin` and `process.stdout` takes longer than deciding. */
function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    const next = (): void =>
      read(0, { buffer: Buffer.allocUnsafe(CHUNK_BYTES) }, (error, size, chunk) => {
        if (hasCode(error, "EAGAIN")) setTimeout(next, 2);
        else if (error) reject(error);
        else if (size === 0) resolve(Buffer.concat(chunks).toString());
        else {
          chunks.push(chunk.subarray(0, size));
          next();
        }
      });
    next();
  });
}

function finish({ output, warning }: Response): never {
  if (output) writeSync(1, `${JSON.stringify(output)}\n`);
  if (warning) writeSync(2, `${warning}\n`);
  process.exit(0);
}

/** The whole of `holdpoint hook`. Whatever this throws, the caller turns into the denial that every host understands. */
export async function runHook(args: string[], loadCore: () => typeof Core): Promise<void> {
  const caller = thisCaller();
  const input = readInput();
  const place = input.then((text) => standbyPlace(args, sessionIn(text)));
  const fromStandby = Promise.all([input, place]).then(
    ([text, at]) => at && askStandby(at, { input: text, caller, cwd: process.cwd() }),
  );
  const patience = new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), PATIENCE_MS));
  const soon = await Promise.race([fromStandby, patience]);
  // The core knows each host's deadline, so it also watches over a standby that takes longer.
  finish(soon ?? (await loadCore().answerInTime({ args, input, caller, place, fromStandby })));
}
