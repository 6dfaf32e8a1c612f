import fc from "fast-check";
import { expect, test } from "vitest";
import { LEAD_INS, leadInsFor } from "./redact/lead-ins.ts";
import { HINT_OF_SECRET, SECRET_ENDING } from "./redact/secret-names.ts";
import { LONG_RUN, SHAPES } from "./redact/token-shapes.ts";

/** Without its conditions, so that texts can be made from it. That only widens it. */
const loosened = ({ source }) =>
  source
    .replaceAll("(?<=", "(?:")
    .replace(/\(\?(?:=|<?!)(?:[^()]|\([^()]*\))*\)|\\b|(?<![[\\])\^|(?<!\\)\$|(?<=\})\?/g, "");

test.each([
  ...SHAPES.map((shape) => [shape, (text) => LONG_RUN.test(text)]),
  ...LEAD_INS.map(([, pattern]) => [pattern, (text) => leadInsFor(text).includes(pattern)]),
  [SECRET_ENDING, (text) => HINT_OF_SECRET.test(text)],
])("the quick first look passes over nothing that matches %s", (pattern, looksCloser) => {
  const texts = fc.stringMatching(new RegExp(`^(?:${loosened(pattern)})$`), { size: "xsmall" });
  const numRuns = pattern.source.length * 20;
  expect(fc.sample(texts, { numRuns, seed: 1 }).filter((text) => !looksCloser(text))).toEqual([]);
});
