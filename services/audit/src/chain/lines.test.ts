import fc from "fast-check";
import { expect, test } from "vitest";
import { Lines, release } from "./lines.ts";

const bytesOf = (pairs) => {
  const lines = new Lines();
  for (const [start, rest] of pairs) lines.add(start, Buffer.from(rest));
  return lines.bytes;
};

test("lines are whole, however long they are and however wide their characters", () => {
  const text = fc.tuple(fc.string({ unit: "binary" }), fc.nat(9000)).map(([piece, times]) => piece.repeat(times));
  fc.assert(
    fc.property(fc.array(fc.tuple(text, text)), (pairs) => {
      expect(bytesOf(pairs).toString()).toBe(pairs.map(([start, rest]) => `${start}${rest}\n`).join(""));
    }),
    { numRuns: 30 },
  );
});

test("releasing lines empties them, and leaves other small buffers whole", () => {
  const neighbour = Buffer.from("kept");
  const [short, grown] = [bytesOf([["a", ""]]), bytesOf([["a", "b".repeat(300_000)]])];
  release(short);
  release(grown);
  expect([short.length, grown.length, neighbour.toString()]).toEqual([0, 0, "kept"]);
});
