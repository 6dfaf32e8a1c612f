import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { HoldpointError, MAX_PROPOSAL_BYTES } from "#protocol";
import { ifPresent, parseObject } from "../state.ts";

const NEWLINE = 0x0a;
const CHUNK_BYTES = 2 * MAX_PROPOSAL_BYTES;
const COMPARED_BYTES = 4096;

export interface Line {
  number: number;
  bytes: Buffer;
}

function readAt(file: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(file, buffer, 0, length, position));
}

/** Follows a file that others append to. It starts over when the file has been cut or replaced. */
export class LineReader {
  readonly #path: string;
  #offset = 0;
  #number = 1;
  /** What stood just before the offset, which tells an append from a rewrite. */
  #lastRead: Buffer = Buffer.alloc(0);
  /** Inside a line that was given up on for its length. */
  #skipping = false;

  constructor(path: string) {
    this.#path = path;
  }

  /**
   * The lines that are new. A last line with no line break counts once it is a whole JSON object, since nothing valid
   * could be added to it, or else when `toTheEnd` says that no more is coming.
   */
  *read(toTheEnd = false): Generator<Line> {
    // The agent may own the folder, so a link or a pipe in the file's place is not followed or waited for.
    const file = ifPresent(() =>
      openSync(this.#path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW),
    );
    if (file === undefined) return;
    try {
      if (!fstatSync(file).isFile())
        throw new HoldpointError("invalid_request", `${this.#path} is not a file. Check its path.`);
      if (!readAt(file, this.#offset - this.#lastRead.length, this.#lastRead.length).equals(this.#lastRead)) {
        [this.#offset, this.#number, this.#lastRead, this.#skipping] = [0, 1, Buffer.alloc(0), false];
      }
      for (let from = -1; from !== this.#offset; ) {
        from = this.#offset;
        yield* this.#linesIn(readAt(file, from, CHUNK_BYTES), toTheEnd);
      }
    } finally {
      closeSync(file);
    }
  }

  *#linesIn(chunk: Buffer, toTheEnd: boolean): Generator<Line> {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1;
      const bytes = chunk.subarray(start, end || chunk.length);
      const isOverlong = !end && bytes.length === CHUNK_BYTES;
      const isLast = !end && chunk.length < CHUNK_BYTES;
      if (!end && !isOverlong && !(isLast && (toTheEnd || parseObject(bytes.toString().trim())))) return;
      const line = this.#skipping || bytes.toString().trim() === "" ? undefined : { number: this.#number, bytes };
      start += bytes.length;
      this.#offset += bytes.length;
      this.#number += end ? 1 : 0;
      this.#skipping = isOverlong;
      this.#lastRead = Buffer.concat([this.#lastRead, bytes]).subarray(-COMPARED_BYTES);
      if (line) yield line;
    }
  }
}
