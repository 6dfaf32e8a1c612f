import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { connect } from "../connect.ts";
import { guardOpenClaw } from "./openclaw.ts";

test("OpenClaw's tools are judged as shell and file actions, and reported", async ({ onTestFinished }) => {
  const root = mkdtempSync(join(tmpdir(), "holdpoint-openclaw-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  vi.stubEnv("HOLDPOINT_DIR", join(root, "state"));
  const client = await connect({ local: true });
  const report = vi.spyOn(client, "report");
  const handlers = new Map();
  guardOpenClaw(
    Promise.resolve(client),
    { on: (name, handler) => handlers.set(name, handler) },
    { workspace: join(root, "workspace") },
  );
  const before = (toolName, params) => handlers.get("before_tool_call")({ toolName, params, toolCallId: "1" }, {});
  const blocked = (cause) => ({ block: true, blockReason: expect.stringContaining(cause) });

  expect(await before("exec", { command: "touch a", workdir: "/etc" })).toEqual(blocked("/etc/a"));
  expect(await before("read", { path: "/etc/passwd" })).toEqual(blocked("/etc/passwd"));
  expect(await before("exec", {})).toEqual(blocked("command is missing"));
  expect(await before("exec", { command: "ls" })).toBeUndefined();
  await handlers.get("after_tool_call")(
    { toolName: "exec", params: { command: "ls" }, toolCallId: "1", error: "no" },
    {},
  );
  expect((await report.mock.results[0].value).state).toBe("failed");
});
