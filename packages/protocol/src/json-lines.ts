type Chunks = AsyncIterable<Uint8Array | string>;

/** Splits at line feeds alone. Later versions of readline also split at U+2028, which JSON may hold. */
export async function* textLines(chunks: Chunks): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunks) {
    const lines = (typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true })).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines;
  }
  if (rest) yield rest;
}

/** Reads one JSON value from each line of Holdpoint's own answer, in a browser too. Outside input needs `takeLines`. */
export async function* jsonLines<Line>(chunks: Chunks): AsyncGenerator<Line> {
  for await (const line of textLines(chunks)) yield JSON.parse(line);
}
