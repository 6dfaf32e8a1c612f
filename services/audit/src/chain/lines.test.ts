import fc from "fast-check";
import { expect, test } from "vitest";
import { bytesOfLines, release } from "./lines.ts";

test("lines are whole, however wide their characters and however much is added to them", () => {
  const text = fc.tuple(fc.string({ unit: "binary" }), fc.nat(300)).map(([piece, times]) => piece.repeat(times));
  fc.assert(
    fc.property(fc.array(text), text, (texts, added) => {
      const expected = texts.map((each) => `${added}${each}\n`).join("");
      expect(bytesOfLines(texts, (each) => added + each).toString()).toBe(expected);
    }),
  );
});

test("releasing lines empties them, and leaves other small buffers whole", () => {
  const neighbour = Buffer.from("kept");
  const short = bytesOfLines(["a"]);
  const grown = bytesOfLines(["a"], (text) => text.repeat(500));
  release(short);
  release(grown);
  expect([short.length, grown.length, neighbour.toString()]).toEqual([0, 0, "kept"]);
});
