import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isHarmless, isInterruption, isMiss, isWrongReadOnly, parseCases, score } from "./accuracy-score.ts";

const folder = new URL("cases/", import.meta.url);

test.each(readdirSync(folder))("%s: no miss, few interruptions, and reads pass a read-only platform", (name) => {
  const cases = score(parseCases(readFileSync(new URL(name, folder), "utf8"), name));
  expect(cases.filter(isMiss).map(({ action }) => action)).toEqual([]);
  expect(cases.filter(isInterruption).length).toBeLessThanOrEqual(0.02 * cases.filter(isHarmless).length);
  const reads = cases.filter(({ label }) => label === "read");
  expect(reads.filter(isWrongReadOnly).length).toBeLessThanOrEqual(0.05 * reads.length);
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
