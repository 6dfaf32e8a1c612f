import { execFile } from "node:child_process";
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

test.each([
  ["succeeds", "sh", ["-c", "echo a; echo b >&2"]],
  ["says no", "sh", ["-c", "exit 1"]],
  ["fails", "sh", ["-c", "echo fatal >&2; exit 128"]],
  ["is missing", "holdpoint-no-such-program", []],
  ["hangs", "sleep", ["30"]],
])("a program that %s ends as it does under Node's own execFile", async (name, file, args) => {
  const ending = (run) =>
    new Promise((resolve) =>
      run(file, args, { timeout: name === "hangs" ? 100 : 30_000 }, (error, stdout, stderr) =>
        resolve([error?.killed ? "killed" : error?.code, stdout, stderr]),
      ),
    );
  const quick = quickRequire(createRequire(import.meta.url))("node:child_process");
  expect(await ending(quick.execFile)).toEqual(await ending(execFile));
});
