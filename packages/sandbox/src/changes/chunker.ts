// Cuts a file where its content says (a gear hash, as in FastCDC), so that an edit changes only the chunks around it.

let seed = 0x9e3779b9;
/** Any fixed numbers will do, but other ones would stop new chunks from matching stored ones. */
const GEAR = Int32Array.from({ length: 256 }, () => {
  seed ^= seed << 13;
  seed ^= seed >>> 17;
  seed ^= seed << 5;
  return seed;
});

const [FEWEST_BITS, MOST_BITS] = [13, 19];
const CHUNKS_IN_A_FILE = 64;

export class Chunker {
  readonly #bits: number;
  readonly #emit: (chunk: Buffer) => void;
  #rest = Buffer.alloc(0);

  constructor(fileSize: number, emit: (chunk: Buffer) => void) {
    this.#bits = Math.min(Math.max(Math.ceil(Math.log2(fileSize / CHUNKS_IN_A_FILE)), FEWEST_BITS), MOST_BITS);
    this.#emit = emit;
  }

  push(data: Buffer): void {
    this.#rest = Buffer.concat([this.#rest, data]);
    while (this.#rest.length >= 4 << this.#bits) this.#cut();
  }

  end(): void {
    while (this.#rest.length > 0) this.#cut();
  }

  #cut(): void {
    const [data, shift] = [this.#rest, 33 - this.#bits];
    const longest = Math.min(data.length, 4 << this.#bits);
    let end = Math.min(1 << (this.#bits - 1), longest);
    for (let hash = 0; end < longest; ) {
      hash = ((hash << 1) + (GEAR[data[end++] ?? 0] ?? 0)) | 0;
      if (hash >>> shift === 0) break;
    }
    this.#rest = data.subarray(end);
    this.#emit(data.subarray(0, end));
  }
}
