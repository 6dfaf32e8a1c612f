import { existsSync } from "node:fs";
import { afterEach, expect, it } from "vitest";
import { CODE, commitAll, LIMITS, Rig } from "../../../test/support/sandbox.ts";

let rig: Rig;
afterEach(() => rig.dispose());

async function repository() {
  rig = await Rig.make({ files: { "src/a.ts": "a\n", "docs/b.md": "b\n" } });
  commitAll(rig.workspace);
}

/** The private /tmp outlasts the overlay, so it shows every start. */
const counted = (command: string) => `echo start >> /tmp/starts; ${command}`;
const starts = async () => (await rig.run("cat /tmp/starts", { effects: CODE })).result.stdout;

it.each(["echo EXDEV", "echo 'Invalid cross-device link' >&2; false"])("runs `%s` once", async (command) => {
  await repository();
  await rig.run(counted(command), { effects: CODE });
  expect(await starts()).toBe("start\n");
});

it.each([
  "git mv src lib",
  "git mv sr* lib",
  `node -e 'require("fs").renameSync("src", "lib")'`,
  `python3 -c 'import os; os.rename("src", "lib")'`,
])("renames a folder in one run with `%s`", async (command) => {
  await repository();
  const { result } = await rig.run(counted(command));
  expect([result.exitCode, rig.read("lib/a.ts"), await starts()]).toEqual([0, "a\n", "start\n"]);
});

it("does not start unread code again when it fails to rename a folder, and its advice works", async () => {
  await repository();
  const rename = `node -e 'require("fs").renameSync("src", "lib")'`;
  const { result } = await rig.run(counted(rename), { effects: CODE });
  expect(result).toMatchObject({ exitCode: 1, notes: [expect.stringContaining("mv DIR DIR.new && mv DIR.new DIR")] });
  expect([existsSync(rig.path("lib")), await starts()]).toEqual([false, "start\n"]);
  await rig.run(`mv src src.new && mv src.new src && ${rename}`, { effects: CODE });
  expect(rig.read("lib/a.ts")).toBe("a\n");
});

it("keeps to the overlay where the workspace is too large to copy", async () => {
  await repository();
  const move = `python3 -c 'import shutil; shutil.move("src", "lib")'`;
  const { result } = await rig.run(move, { limits: { ...LIMITS, diskBytes: 100_000 } });
  expect([result.exitCode, rig.read("lib/a.ts")]).toEqual([0, "a\n"]);
});
