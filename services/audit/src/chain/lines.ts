const NEWLINE = 0x0a;
const MOST_BYTES_PER_CHARACTER = 3;
/** For what `toLine` adds. Too little only costs a copy. */
const SPARE_BYTES_PER_LINE = 128;

/**
 * A line of UTF-8 for each text. Joining a batch as a string would take several times its size on the heap, and twice
 * that for one wide character, which sets off a full collection.
 */
export function bytesOfLines(texts: string[], toLine = (text: string): string => text): Buffer {
  let bytes = Buffer.allocUnsafe(texts.reduce((sum, text) => sum + text.length + SPARE_BYTES_PER_LINE, 0));
  let end = 0;
  for (const text of texts) {
    const line = toLine(text);
    const room = bytes.length - end;
    if (line.length * MOST_BYTES_PER_CHARACTER >= room && Buffer.byteLength(line) >= room) {
      bytes = Buffer.concat([bytes], Math.ceil((end + Buffer.byteLength(line) + 1) * 1.5));
    }
    end += bytes.write(line, end);
    bytes[end++] = NEWLINE;
  }
  return bytes.subarray(0, end);
}
