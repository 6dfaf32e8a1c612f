import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Stack } from "./support/stack.ts";

/** Stands in for a system whose C library is too old for the cipher's addon. */
const OLD_LOADER = `
const open = process.dlopen;
process.dlopen = (module, file, ...more) => {
  if (file.includes("sodium")) throw new Error("version GLIBC_2.33 not found");
  return open(module, file, ...more);
};`;
const ADVICE = /does not load: version GLIBC_2.33 not found\. .* Use a newer system/;

const stack = new Stack({});
writeFileSync(join(stack.root, "old.cjs"), OLD_LOADER);
stack.env.NODE_OPTIONS = `--require ${join(stack.root, "old.cjs")}`;
afterAll(() => stack.dispose());

test.each(["up --port 0", "serve policy", "demo"])("`%s` says why it cannot encrypt, in one line", async (command) => {
  const { code, stderr } = await stack.cli(...command.split(" "));
  expect([code, ...stderr.trim().split("\n")]).toEqual([1, expect.stringMatching(ADVICE)]);
});

test("`doctor` finds it, and `check` still works", async () => {
  const failure = { name: "encryption", status: "fail", message: expect.stringMatching(ADVICE) };
  expect((await stack.json("doctor")).checks).toContainEqual(failure);
  expect((await stack.cli("check", "--", "ls")).code).toBe(0);
});
