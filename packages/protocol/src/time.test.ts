import fc from "fast-check";
import { expect, test } from "vitest";
import { isoTime } from "./time.ts";

test("a time reads as Date gives it, whichever came before", () => {
  const steps = fc.array(fc.integer({ min: -1500, max: 1500 }));
  fc.assert(
    fc.property(fc.integer({ min: -1e12, max: 1e13 }), steps, (start, offsets) => {
      const times = offsets.map((offset) => start + offset);
      expect(times.map((ms) => isoTime(ms))).toEqual(times.map((ms) => new Date(ms).toISOString()));
    }),
  );
});
