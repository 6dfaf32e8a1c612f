import { afterEach, expect, test, vi } from "vitest";
import { freePort } from "./ports.ts";

afterEach(() => vi.restoreAllMocks());

test("a free port is never one that browsers and fetch refuse", async () => {
  // The lowest draws, since 10080 is the highest port on the Fetch standard's list.
  let draw = 0;
  vi.spyOn(Math, "random").mockImplementation(() => draw++ / 100_000);
  expect(await freePort()).toBeGreaterThan(10_080);
});
