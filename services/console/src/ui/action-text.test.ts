import fc from "fast-check";
import { expect, test } from "vitest";
import { actionFrom, markParts, textOf } from "./action-text.ts";

test("every occurrence of a risky part is marked, and overlapping parts join", () => {
  expect(markParts("ls; rm a; rm a b", ["rm a", "a b", ""])).toEqual([
    { text: "ls; ", marked: false },
    { text: "rm a", marked: true },
    { text: "; ", marked: false },
    { text: "rm a b", marked: true },
  ]);
});

test("marking never drops or adds a character", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab ") });
  const whole = fc.property(text, fc.array(text), (command, parts) => {
    expect(
      markParts(command, parts)
        .map((run) => run.text)
        .join(""),
    ).toBe(command);
  });
  fc.assert(whole, { seed: 1 });
});

test.each([
  { kind: "shell", command: "ls" },
  { kind: "sql", statement: "SELECT 1", dialect: "mysql", database: "shop" },
  { kind: "file", op: "write", path: "a", content: "x\n" },
])("an unedited $kind action stays the same", (action) => {
  expect(actionFrom(textOf(action), action)).toEqual({ action });
});
