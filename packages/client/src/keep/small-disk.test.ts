import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CODE } from "../../../../test/support/sandbox.ts";
import { MEBIBYTE, SmallDisk, withoutSmallDisk } from "../../../../test/support/small-disk.ts";
import { parseHookOptions } from "../hook/options.ts";
import { respond } from "../hook/respond.ts";
import { closeCall, openCall } from "./kept-call.ts";

test.skipIf(withoutSmallDisk)("a checkpoint that would go below the floor is refused, and leaves nothing", async () => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-keep-")));
  const [workspace, disk] = [join(root, "project"), new SmallDisk(join(root, "state"), 260)];
  onTestFinished(() => {
    disk.unmount();
    rmSync(root, { recursive: true });
  });
  mkdirSync(workspace);
  writeFileSync(join(workspace, "data.txt"), randomBytes(8 * MEBIBYTE));
  const call = { agent: "test", session: "s", summary: "", host: process.pid, workspace, effects: CODE, folders: [] };
  const why = /Saving the files needs at least [\d.]+ MiB, but the disk has 260 MiB free, and 256 MiB must stay free/;

  await expect(openCall(disk.folder, { ...call, id: "first" })).rejects.toThrow(why);
  expect(disk.freeBytes / MEBIBYTE).toBeGreaterThan(259.5);

  const message = { hook_event_name: "PreToolUse", session_id: "s", cwd: workspace, tool_name: "Bash" };
  const { output } = await respond(
    parseHookOptions(["claude-code", "--state", disk.folder]),
    JSON.stringify({ ...message, tool_input: { command: "npm test" } }),
    { parent: process.pid, hasTerminal: true },
  );
  expect(output.hookSpecificOutput).toMatchObject({
    permissionDecision: "ask",
    permissionDecisionReason: expect.stringMatching(why),
  });

  disk.leave(280);
  const opened = await openCall(disk.folder, { ...call, id: "second" });
  writeFileSync(join(workspace, "more.txt"), randomBytes(8 * MEBIBYTE));
  disk.leave(260);
  await expect(closeCall(disk.folder, opened)).rejects.toThrow(why);
  expect(disk.freeBytes / MEBIBYTE).toBeGreaterThan(259.5);
});
