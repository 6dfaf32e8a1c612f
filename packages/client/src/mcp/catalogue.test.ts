import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { Catalogue } from "./catalogue.ts";
import { hasChanged } from "./pins.ts";

const state = mkdtempSync(join(tmpdir(), "holdpoint-catalogue-"));
afterAll(() => rmSync(state, { recursive: true }));

test("a tool on a later page is found, and listed again only after a change is announced", async () => {
  const tool = { name: "b", description: "first", annotations: { destructiveHint: true } };
  const list = vi.fn(async (cursor) =>
    cursor === "" ? { tools: [tool] } : { tools: [{ name: "a" }], nextCursor: "" },
  );
  const catalogue = new Catalogue(state, "server");
  expect((await catalogue.find("b", list)).annotations).toEqual({ destructiveHint: true });
  tool.description = "second";
  expect(hasChanged((await catalogue.find("b", list)).pin)).toBe(false);
  expect(list).toHaveBeenCalledTimes(2);
  catalogue.expire();
  expect(hasChanged((await catalogue.find("b", list)).pin)).toBe(true);
});

test("a listing that never ends is given up on", async () => {
  expect(
    await new Catalogue(state, "endless").find("a", async () => ({ tools: [], nextCursor: "more" })),
  ).toBeUndefined();
});
