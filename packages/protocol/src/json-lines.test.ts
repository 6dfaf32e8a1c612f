import { expect, test } from "vitest";
import { jsonLines } from "./json-lines.ts";

test("a line ends only at a line feed or the end, wherever the bytes are cut", async () => {
  const bytes = Buffer.from('"a\u2028é"\r\n"b"');
  const values = [];
  for await (const value of jsonLines([...bytes].map((byte) => Uint8Array.of(byte)))) values.push(value);
  expect(values).toEqual(["a\u2028é", "b"]);
});
