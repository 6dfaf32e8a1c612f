import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { afterAll, expect, test } from "vitest";
import { askJson } from "./ask.ts";
import { exportTo, linesOf, readCheckpoints } from "./files.ts";

const folder = mkdtempSync(join(tmpdir(), "holdpoint-files-"));
afterAll(() => rmSync(folder, { recursive: true }));

test("only a line feed ends a line", async () => {
  const lines = ["a\u2028b\u2029", "é".repeat(100_000), "last"];
  writeFileSync(join(folder, "lines"), lines.join("\n"));
  expect(await Readable.from(linesOf(join(folder, "lines"))).toArray()).toEqual(lines);
});

test("a file that cannot be used, or an empty period, is named", async () => {
  writeFileSync(join(folder, "empty"), "");
  await expect(readCheckpoints(join(folder, "empty"))).rejects.toThrow(/holds no checkpoint/);
  await expect(exportTo(join(folder, "no/x.csv"), {})).rejects.toThrow(/x\.csv: its folder does not exist/);
  await expect(exportTo(folder, {})).rejects.toThrow(/not an ordinary file/);
  expect(readdirSync(folder).filter((name) => name.endsWith(".part"))).toEqual([]);
  const period = { since: "2026-02-01T00:00:00.000Z", until: "2026-01-01T00:00:00.000Z" };
  await expect(askJson("activity", period)).rejects.toThrow(/--since must be earlier/);
});
