import { randomUUID } from "node:crypto";
import type { Bus } from "./bus.ts";
import type { Call } from "./channel.ts";

const PIECE_BYTES = 512 * 1024;
const PIECE_TIMEOUT_MS = 120_000;
const ABANDONED_MS = 120_000;

/** A part of an answer, in base64. `more` is the key under which the same replica hands out the next. */
export interface Piece {
  bytes: string;
  more?: string;
}

export type Chunks = AsyncIterable<string | Uint8Array>;

async function* inPieces(chunks: Chunks): AsyncGenerator<string> {
  for await (const chunk of chunks) {
    const bytes = Buffer.from(chunk);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.toString("base64", at, at + PIECE_BYTES);
  }
}

/** Answers with more than one message can hold. The caller pulls each piece, so a slow one fills no memory. */
export function answerAtLength<Request>(
  bus: Bus,
  call: Call<Request, Piece>,
  handler: (request: Request) => Chunks,
): void {
  bus.answer(call, (request) => {
    const pieces = inPieces(handler(request));
    const key = randomUUID();
    let timer: NodeJS.Timeout | undefined;
    const pull = async (): Promise<Piece> => {
      clearTimeout(timer);
      const piece = await pieces.next().catch((error: unknown) => {
        stop();
        throw error;
      });
      if (piece.done) stop();
      else timer = setTimeout(stop, ABANDONED_MS).unref();
      return piece.done ? { bytes: "" } : { bytes: piece.value, more: key };
    };
    const stop = bus.answer(call, pull, key);
    return pull();
  });
}

export async function* callAtLength<Request>(
  bus: Bus,
  call: Call<Request, Piece>,
  request: Request,
): AsyncGenerator<Buffer> {
  let key: string | undefined;
  do {
    const piece = await bus.call(call, request, { key, timeoutMs: PIECE_TIMEOUT_MS });
    yield Buffer.from(piece.bytes, "base64");
    key = piece.more;
  } while (key);
}
