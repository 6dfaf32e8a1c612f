// All that a call runs when a standby answers it. This is compiled afresh each time, so it stays small.
import { read, writeSync } from "node:fs";
import { MAX_HOOK_INPUT_BYTES } from "#protocol";
import { hasCode } from "../state.ts";
import { thisCaller } from "./caller.ts";
import type * as Core from "./main.ts";
import type { Input, Response } from "./respond.ts";
import { askStandby, PATIENCE_MS } from "./standby/ask.ts";
import { sessionIn, standbyPlace } from "./standby/place.ts";

const CHUNK_BYTES = 64 * 1024;

/** By descriptor, since setting up `process.stdin` and `process.stdout` takes longer than deciding. */
function readChunk(): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const attempt = (): void =>
      read(0, { buffer: Buffer.allocUnsafe(CHUNK_BYTES) }, (error, size, chunk) => {
        if (hasCode(error, "EAGAIN")) setTimeout(attempt, 2);
        else if (error) reject(error);
        else resolve(chunk.subarray(0, size));
      });
    attempt();
  });
}

async function* allChunks(first: Buffer[]): AsyncGenerator<Buffer> {
  yield* first.splice(0);
  for (let chunk = await readChunk(); chunk.length > 0; chunk = await readChunk()) yield chunk;
}

async function readInput(): Promise<Input> {
  const chunks: Buffer[] = [];
  for (let size = 0; size <= MAX_HOOK_INPUT_BYTES; ) {
    const chunk = await readChunk();
    if (chunk.length === 0) return Buffer.concat(chunks).toString();
    chunks.push(chunk);
    size += chunk.length;
  }
  return allChunks(chunks);
}

/** A pipe that does not block takes a long answer in parts, and a host ignores half an answer. */
function writeAll(text: string): void {
  for (let rest = Buffer.from(text); rest.length > 0; ) {
    try {
      rest = rest.subarray(writeSync(1, rest));
    } catch (error) {
      if (!hasCode(error, "EAGAIN")) throw error;
    }
  }
}

function finish({ output, warning }: Response): never {
  if (output) writeAll(`${JSON.stringify(output)}\n`);
  if (warning) writeSync(2, `${warning}\n`);
  process.exit(0);
}

/** The whole of `holdpoint hook`. Whatever this throws, the caller turns into the denial that every host understands. */
export async function runHook(args: string[], loadCore: () => typeof Core): Promise<void> {
  const caller = thisCaller();
  const input = readInput();
  const place = input.then((text) => (typeof text === "string" ? standbyPlace(args, sessionIn(text)) : undefined));
  const fromStandby = Promise.all([input, place]).then(([text, at]) =>
    at && typeof text === "string" ? askStandby(at, { input: text, caller, cwd: process.cwd() }) : undefined,
  );
  const patience = new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), PATIENCE_MS));
  const soon = await Promise.race([fromStandby, patience]);
  // The core knows each host's deadline, so it also watches over a standby that takes longer.
  finish(soon ?? (await loadCore().answerInTime({ args, input, caller, place, fromStandby })));
}
