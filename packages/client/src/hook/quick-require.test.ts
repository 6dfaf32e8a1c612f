import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { quickRequire } from "./quick-require.ts";

test("the hook's deadline still fires during an endless run of file reads", async () => {
  const { stat } = quickRequire(createRequire(import.meta.url))("node:fs/promises");
  let hasFired = false;
  setTimeout(() => (hasFired = true));
  for (const end = Date.now() + 30_000; !hasFired && Date.now() < end; ) await stat(".");
  expect(hasFired).toBe(true);
});
