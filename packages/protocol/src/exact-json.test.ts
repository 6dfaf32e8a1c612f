import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExactly, repeatsKey, withExactNumbers } from "./exact-json.ts";

const again = (text) => withExactNumbers(JSON.stringify(parseExactly(text)));

test.each([
  "9007199254740993",
  "-1234567890123456789",
  "1000000000000000000000",
  "1e400",
  "1e-400",
  "0.10000000000000001",
])("%s is written again as it was", (literal) =>
  expect(again(`{"a\\"1":[${literal},"${literal}"]}`)).toBe(`{"a\\"1":[${literal},"${literal}"]}`),
);

test("any whole number survives, and whatever JavaScript wrote is read as it is", () => {
  const options = { seed: 1, numRuns: 500 };
  fc.assert(
    fc.property(fc.bigInt(), (whole) => again(`[${whole}]`) === `[${whole}]`),
    options,
  );
  fc.assert(
    fc.property(fc.json(), (text) => {
      expect(parseExactly(text)).toEqual(JSON.parse(text));
      expect(repeatsKey(text, JSON.parse(text))).toBe(false);
    }),
    options,
  );
});

test("only the named paths hold numbers", () => {
  expect(parseExactly('{"a":{"b":9007199254740993},"cost":0.10000000000000001}', [["a"], ["x", "y"]])).toEqual({
    a: { b: { $number: "9007199254740993" } },
    cost: 0.1,
  });
});

test("an object that only looks like a held number stays an object", () => {
  for (const text of ['{"$number":"5000"}', '{"$number":"1e1e1111111111111111111"}']) expect(again(text)).toBe(text);
});

test("a repeated key is found at any depth, however it is spelt", () => {
  const text = String.raw`[{"a":{"b":":","\u0062":2}}]`;
  expect(repeatsKey(text, JSON.parse(text))).toBe(true);
});
