const NEWLINE = 0x0a;
const MOST_BYTES_PER_CHARACTER = 3;
const GROWTH_BYTES = 256 * 1024;
/** Only addresses are set aside. This is many times the largest batch. */
const MOST_BYTES = 1024 ** 3;

/**
 * A line of UTF-8 for each text. Joining a batch as a string would take several times its size on the heap, and twice
 * that for one wide character, which sets off a full collection.
 */
export function bytesOfLines(texts: string[], toLine = (text: string): string => text): Buffer {
  const memory = new ArrayBuffer(0, { maxByteLength: MOST_BYTES });
  let bytes = Buffer.from(memory, 0, 0);
  let end = 0;
  for (const text of texts) {
    const line = toLine(text);
    const needed = end + line.length * MOST_BYTES_PER_CHARACTER + 1;
    if (needed > bytes.length) {
      memory.resize(needed + GROWTH_BYTES);
      bytes = Buffer.from(memory, 0, memory.byteLength);
    }
    end += bytes.write(line, end);
    bytes[end++] = NEWLINE;
  }
  return bytes.subarray(0, end);
}

/** Hands what `bytesOfLines` gave back to the system at once. Otherwise it would wait for a full collection. */
export function release({ buffer }: Buffer): void {
  (buffer as ArrayBuffer).resize(0);
}
