import { StringDecoder } from "node:string_decoder";
import { MAX_OUTPUT_BYTES, type Result } from "#protocol";
import type { Ending } from "./limits.ts";
import { Masker } from "./mask/masker.ts";

export type Stream = "stdout" | "stderr";
export type OutputListener = (stream: Stream, text: string) => void;

const REDACTED = "[redacted]";

/** One stream's text, capped and without secrets. */
class Channel {
  kept = "";
  bytes = 0;
  readonly #decoder = new StringDecoder("utf8");
  readonly #masker: Masker;

  constructor(secrets: string[]) {
    this.#masker = new Masker(secrets.map((value) => ({ value, placeholder: REDACTED })));
  }

  /** Returns the text that can be shown now. */
  push(chunk: Buffer): string {
    const room = MAX_OUTPUT_BYTES - this.bytes;
    this.bytes += chunk.length;
    return room > 0 ? this.#keep(this.#decoder.write(this.#masker.push(chunk.subarray(0, room)))) : "";
  }

  end(): string {
    // What is held back at the cap may be most of a secret.
    return this.bytes > MAX_OUTPUT_BYTES ? "" : this.#keep(this.#decoder.end(this.#masker.end()));
  }

  #keep(text: string): string {
    this.kept += text;
    return text;
  }
}

/** Collects what an action prints, and passes it on as it comes. */
export class Output {
  readonly #channels: Record<Stream, Channel>;
  readonly #listener?: OutputListener;

  constructor(secrets: string[] = [], listener?: OutputListener) {
    this.#channels = { stdout: new Channel(secrets), stderr: new Channel(secrets) };
    this.#listener = listener;
  }

  get bytes(): number {
    return this.#channels.stdout.bytes + this.#channels.stderr.bytes;
  }

  push(stream: Stream, chunk: Buffer | string): void {
    const text = this.#channels[stream].push(typeof chunk === "string" ? Buffer.from(chunk) : chunk);
    if (text) this.#listener?.(stream, text);
  }

  /** The result of a run that ended with an exit code, or was ended. */
  finish(end: number | Ending): Result {
    const { stdout, stderr } = this.#channels;
    for (const stream of ["stdout", "stderr"] as const) {
      const text = this.#channels[stream].end();
      if (text) this.#listener?.(stream, text);
    }
    return {
      ...(typeof end === "number" ? { exitCode: end } : { exitCode: end.exitCode, notes: [end.why] }),
      stdout: stdout.kept,
      stderr: stderr.kept,
      ...(Math.max(stdout.bytes, stderr.bytes) > MAX_OUTPUT_BYTES && { truncated: true }),
    };
  }
}

export function withNotes(result: Result, notes: string[]): Result {
  return notes.length > 0 ? { ...result, notes: [...(result.notes ?? []), ...notes] } : result;
}
