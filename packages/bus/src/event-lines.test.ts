import fc from "fast-check";
import { expect, test } from "vitest";
import { newEvent } from "#protocol";
import { encodeEvents, readEventLines } from "./event-lines.ts";

const alert = (id, message = "") => newEvent({ type: "alert", data: { kind: "k", message } }, {}, id);

test("joined runs give each event back once, whatever its id and text hold", () => {
  const text = fc.string({ unit: fc.constantFrom('"', "\\", "\n", "\r", ",", "]", "a", "é", "😀", "\u2028") });
  const run = fc.array(fc.tuple(text, text)).map((pairs) => pairs.map(([id, message]) => alert(id, message)));
  fc.assert(
    fc.property(fc.array(run), (runs) => {
      const lines = readEventLines(Buffer.concat(runs.map(encodeEvents)));
      const read = lines.map(({ text, ...first }) => ({ ...first, data: JSON.parse(text.toString()).at(-1) }));
      expect(read).toEqual(runs.flat().map(({ id, time, type, data }) => ({ id, time, type, data })));
    }),
  );
});

test.each([
  ["a newer format", encodeEvents([alert("a"), { ...alert("b"), version: 2 }]), "format 2, from a newer Holdpoint"],
  ["something else", Buffer.from('{"version":1,"body":[]}\n'), "not an event"],
  ["a cut line", encodeEvents([alert("a"), alert("b")]).subarray(0, -5), "cut short"],
])("a message with %s is refused whole", (_name, bytes, problem) => {
  expect(() => readEventLines(bytes)).toThrow(problem);
});
