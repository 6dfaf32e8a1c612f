import fc from "fast-check";
import { expect, test } from "vitest";
import { takeLines, takeWhole } from "./bounded.ts";
import { LEFT_OUT } from "./outline.ts";
import { checkSendable } from "./parse.ts";

const nested = (levels: number) => "[".repeat(levels) + "]".repeat(levels);
const take = (text: string, bytes: number) => takeWhole([Buffer.from(text)], { what: "text", bytes });
const outlineOf = async (value) => JSON.parse((await take(JSON.stringify(value), 0)).text);

test("a text at a limit is whole, and one past it is refused with the limit's name", async () => {
  const full = `"${"é".repeat(511)}"`;
  expect(await take(full, 1024)).toEqual({ text: full });
  expect((await take(`${full} `, 1024)).excess).toMatchObject({
    code: "too_large",
    message: expect.stringContaining("1 KiB"),
  });
  expect(await take(nested(256), 1024)).toEqual({ text: nested(256) });
  expect((await take(nested(257), 1024)).excess.message).toContain("256 levels");
  expect((await take(JSON.stringify(`\\"${"[".repeat(300)}`), 1024)).excess).toBeUndefined();
});

test("the outline of a small value is that value, however it is spaced and cut", async () => {
  await fc.assert(
    fc.asyncProperty(fc.jsonValue({ maxDepth: 4, stringUnit: "binary" }), async (value) => {
      const bytes = [...Buffer.from(JSON.stringify(value, null, 1))].map((byte) => Uint8Array.of(byte));
      expect((await takeWhole(bytes, { what: "text", bytes: 0 })).text).toBe(JSON.stringify(value));
    }),
    { numRuns: 50 },
  );
});

test("an outline stays small, has no part of a long string, and keeps the fields that come last", async () => {
  const list = (item) => Array(70).fill(item);
  const outline = await outlineOf({
    long: `\\"]}${"x".repeat(20_000)}\\`,
    deep: JSON.parse(nested(1000)),
    wide: list(list(list("a short text, ]"))),
    id: 7,
  });
  expect(outline).toMatchObject({ long: LEFT_OUT, deep: JSON.parse(nested(31)), id: 7 });
  expect(outline.wide).toHaveLength(64);
  expect(JSON.stringify(outline).length).toBeLessThan(300_000);
});

test("a line over a limit does not affect the next", async () => {
  const chunks = [`"${"x".repeat(600)}`, `${"x".repeat(600)}"\n"a\u2028é"\n${nested(300)}`, "\n2"].map((text) =>
    Buffer.from(text),
  );
  const taken = [];
  for await (const { text, excess } of takeLines(chunks, { what: "line", bytes: 1024 }))
    taken.push(excess?.code ?? text);
  expect(taken).toEqual(["too_large", '"a\u2028é"', "too_deep", "2"]);
});

test("a value that cannot be sent is refused with the reason", () => {
  const circle = { next: {} };
  circle.next = circle;
  expect(() => checkSendable(JSON.parse(nested(64)), "value")).not.toThrow();
  for (const levels of [65, 100_000])
    expect(() => checkSendable(JSON.parse(nested(levels)), "value")).toThrow("64 levels");
  expect(() => checkSendable("x".repeat(600_000), "value")).toThrow("512 KiB");
  expect(() => checkSendable(circle, "value")).toThrow("circular");
});
