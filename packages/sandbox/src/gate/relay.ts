// Passes a server's answer back, as it comes.
import type { IncomingMessage, ServerResponse } from "node:http";
import { finished, pipeline } from "node:stream/promises";
import type { Masker } from "../mask/masker.ts";
import { OF_THIS_HOP, pairsIn } from "./headers.ts";

const BATCH_BYTES = 256 * 1024;

/** TLS delivers 16 KiB at a time, and writing each piece by itself costs more than encrypting it. */
function pour(from: IncomingMessage, to: ServerResponse): Promise<void> {
  from.on("data", (piece: Buffer) => {
    if (!to.writableCorked) {
      to.cork();
      setImmediate(() => to.uncork());
    }
    if (!to.write(piece) && to.writableLength >= BATCH_BYTES) from.pause();
  });
  to.on("drain", () => from.resume());
  return finished(from).then(() => void to.end());
}

export async function relay(
  answer: IncomingMessage,
  response: ServerResponse,
  hider: Masker | undefined,
): Promise<void> {
  const hasBody = response.req.method !== "HEAD";
  const headers = pairsIn(answer.rawHeaders)
    .filter(([name]) => !OF_THIS_HOP.test(name) && !/^transfer-encoding$/i.test(name))
    .filter(([name]) => !(hider && hasBody && /^content-length$/i.test(name)))
    .map(([name, value]) => [name, hider?.hide(value) ?? value]);
  response.sendDate = false;
  response.writeHead(
    answer.statusCode ?? 502,
    hider?.hide(answer.statusMessage ?? "") ?? answer.statusMessage,
    headers.flat(),
  );
  // A stream of events may say nothing for a long while.
  if (!answer.headers["content-length"]) response.flushHeaders();
  if (!hider) return pour(answer, response);
  const hidden = async function* (body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of body) yield hider.push(chunk);
    yield hider.end();
  };
  return pipeline(answer, hidden, response);
}
