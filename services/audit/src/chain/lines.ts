const NEWLINE = 0x0a;
const MOST_BYTES_PER_CHARACTER = 3;
const GROWTH_BYTES = 256 * 1024;
/** Reserves address space and no memory, so it can be many times the largest batch. */
const MOST_BYTES = 1024 ** 3;

/** A batch's lines, gathered outside the heap, where they would set off a full collection. */
export class Lines {
  readonly #memory = new ArrayBuffer(0, { maxByteLength: MOST_BYTES });
  #room = Buffer.from(this.#memory, 0, 0);
  #end = 0;

  get bytes(): Buffer {
    return this.#room.subarray(0, this.#end);
  }

  add(start: string, rest: Uint8Array = new Uint8Array()): void {
    const needed = this.#end + start.length * MOST_BYTES_PER_CHARACTER + rest.length + 1;
    if (needed > this.#room.length) {
      this.#memory.resize(needed + GROWTH_BYTES);
      this.#room = Buffer.from(this.#memory, 0, this.#memory.byteLength);
    }
    this.#end += this.#room.write(start, this.#end);
    this.#room.set(rest, this.#end);
    this.#end += rest.length;
    this.#room[this.#end++] = NEWLINE;
  }
}

/** Hands the bytes of `Lines` back to the system at once. Otherwise they would wait for a full collection. */
export function release({ buffer }: Buffer): void {
  (buffer as ArrayBuffer).resize(0);
}
