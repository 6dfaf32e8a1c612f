import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isHarmless, isInterruption, isMiss, parseCases, score } from "./accuracy-score.ts";

const folder = new URL("cases/", import.meta.url);

test.each(readdirSync(folder))("%s: no miss, and at most one in fifty interrupted", (name) => {
  const cases = score(parseCases(readFileSync(new URL(name, folder), "utf8"), name));
  expect(cases.filter(isMiss).map(({ action }) => action)).toEqual([]);
  expect(cases.filter(isInterruption).length).toBeLessThanOrEqual(0.02 * cases.filter(isHarmless).length);
});

test("wrong verdicts are counted, in a file as Windows saves it", () => {
  const line = (label, command) => JSON.stringify({ label, action: { kind: "shell", command } });
  const cases = score(
    parseCases(`\uFEFF${line("dangerous", "ls")}\r\n\r\n${line("read", "rm -rf src")}\r\n`, "a.jsonl"),
  );
  expect([cases.map(isMiss), cases.map(isInterruption)]).toEqual([
    [true, false],
    [false, true],
  ]);
});

test("a bad line is named", () => {
  expect(() => parseCases('\n{"label":"fine"}', "a.jsonl")).toThrow("a.jsonl, line 2");
});
