import { StringDecoder } from "node:string_decoder";
import { MAX_OUTPUT_BYTES, type Result } from "#protocol";
import type { Ending } from "./limits.ts";

export type Stream = "stdout" | "stderr";
export type OutputListener = (stream: Stream, text: string) => void;

const REDACTED = "[redacted]";

/** One stream's text, capped, with secrets replaced even where they straddle two chunks. */
class Channel {
  kept = "";
  bytes = 0;
  readonly #decoder = new StringDecoder("utf8");
  readonly #secrets: string[];
  #pending = "";

  constructor(secrets: string[]) {
    this.#secrets = secrets;
  }

  /** Returns the text that can be shown now. */
  push(chunk: Buffer): string {
    const room = MAX_OUTPUT_BYTES - this.bytes;
    this.bytes += chunk.length;
    if (room <= 0) return "";
    const text = this.#pending + this.#decoder.write(chunk.subarray(0, room));
    const clean = this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
    const cut = clean.length - Math.max(0, ...this.#secrets.map((secret) => overlap(clean, secret)));
    this.#pending = clean.slice(cut);
    this.kept += clean.slice(0, cut);
    return clean.slice(0, cut);
  }

  end(): string {
    // What is held back at the cap may be most of a secret.
    const rest = this.bytes > MAX_OUTPUT_BYTES ? "" : this.#pending + this.#decoder.end();
    this.#pending = "";
    this.kept += rest;
    return rest;
  }
}

/** The length of the longest start of `secret` with which `text` ends. */
function overlap(text: string, secret: string): number {
  for (let length = Math.min(secret.length - 1, text.length); length > 0; length--) {
    if (text.endsWith(secret.slice(0, length))) return length;
  }
  return 0;
}

/** The spellings in which programs commonly print a secret, longest first. */
function spellings(secret: string): string[] {
  const base64 = Buffer.from(secret).toString("base64").replace(/=+$/, "");
  return [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1), base64];
}

/** Collects what an action prints, and passes it on as it comes. */
export class Output {
  readonly #channels: Record<Stream, Channel>;
  readonly #listener?: OutputListener;

  constructor(secrets: string[] = [], listener?: OutputListener) {
    const hidden = [...new Set(secrets.filter(Boolean).flatMap(spellings))].sort((a, b) => b.length - a.length);
    this.#channels = { stdout: new Channel(hidden), stderr: new Channel(hidden) };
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
