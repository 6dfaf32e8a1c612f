const NEWLINE = 0x0a;
const MOST_BYTES_PER_CHARACTER = 3;
/** For what `toLine` adds. Too little only costs a copy. */
const SPARE_BYTES_PER_LINE = 128;

/**
 * A line of UTF-8 for each text. Joining a batch as a string would take several times its size on the heap, and twice
 * that for one wide character, which sets off a full collection.
 */
export function bytesOfLines(texts: string[], toLine = (text: string): string => text): Buffer {
  let bytes = Buffer.allocUnsafeSlow(texts.reduce((sum, text) => sum + text.length + SPARE_BYTES_PER_LINE, 0));
  let end = 0;
  for (const text of texts) {
    const line = toLine(text);
    const room = bytes.length - end;
    if (line.length * MOST_BYTES_PER_CHARACTER >= room && Buffer.byteLength(line) >= room) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil((end + Buffer.byteLength(line) + 1) * 1.5));
      bytes.copy(larger, 0, 0, end);
      bytes = larger;
    }
    end += bytes.write(line, end);
    bytes[end++] = NEWLINE;
  }
  return bytes.subarray(0, end);
}

/**
 * Empties what `bytesOfLines` gave. After a wait, its megabytes would be freed only by a full collection. Their new
 * owner is young, and goes with the next quick one.
 */
export function release({ buffer }: Buffer): void {
  structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });
}
