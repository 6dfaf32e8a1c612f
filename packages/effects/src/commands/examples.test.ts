import { expect, test } from "vitest";
import { exampleFailure } from "../spec/examples.ts";
import { builtInSpecs } from "./index.ts";

const namesOf = (spec) => spec.program.trim().split(/\s+/);

test.each(builtInSpecs.map((spec) => [namesOf(spec)[0], spec]))("%s does what its examples say", (_, spec) => {
  expect(spec.examples.length).toBeGreaterThan(0);
  expect(spec.examples.flatMap((example) => exampleFailure(example, []) ?? [])).toEqual([]);
});

test("no program has two specs", () => {
  const names = builtInSpecs.flatMap(namesOf);
  expect(names.filter((name, at) => names.indexOf(name) !== at)).toEqual([]);
});
