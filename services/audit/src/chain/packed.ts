import { promisify } from "node:util";
import { brotliCompress, brotliDecompressSync, constants } from "node:zlib";
import { NEWLINE, splitLines } from "#bus";
import type { Batch } from "./row.ts";

/** Leaves room for the checkpoint in a NATS value of 1 MB. */
export const PACKED_CHARACTERS = 1000 * 1000;

/** A line for the batch's place, and one for each text. */
export async function pack({ texts, ...place }: Batch): Promise<string> {
  const options = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 }, chunkSize: 1024 ** 2 };
  const lines = Buffer.concat([Buffer.from(JSON.stringify(place)), ...texts].flatMap((line) => [line, NEWLINE]));
  const packed = await promisify(brotliCompress)(lines, options);
  return packed.toString("base64");
}

export function unpack(packed: string): Batch {
  const [place, ...texts] = splitLines(brotliDecompressSync(Buffer.from(packed, "base64")));
  return { ...JSON.parse(String(place)), texts };
}
