import { lstatSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import { afterEach, beforeEach, expect, test } from "vitest";
import { hooksFile, installHook, uninstallHook } from "./hooks.ts";
import { wrapServers } from "./mcp-servers.ts";

let project = "";
beforeEach(() => {
  project = mkdtempSync(join(tmpdir(), "holdpoint-install-"));
});
afterEach(() => rmSync(project, { recursive: true }));

const PROGRAM = ["/usr/bin/node", "/opt/my tools/holdpoint.js"];
const install = (host, more = {}) =>
  installHook({ host, state: "/state", waitSeconds: 45, autoApprove: false, standby: true, ...more }, PROGRAM, project);
const text = (host) => readFileSync(hooksFile(host, project), "utf8");
function save(host, content) {
  mkdirSync(dirname(hooksFile(host, project)), { recursive: true });
  writeFileSync(hooksFile(host, project), content);
}

test.each([
  [
    "claude-code",
    { hooks: { PreToolUse: [{ matcher: "*", hooks: [{ type: "command", timeout: 60, onFailure: "block" }] }] } },
  ],
  [
    "codex",
    { hooks: { PreToolUse: [{ matcher: "*", hooks: [{ type: "command", timeout: 60, onFailure: "block" }] }] } },
  ],
  ["gemini", { hooks: { BeforeTool: [{ hooks: [{ timeout: 60_000, command: expect.stringContaining("exit 2") }] }] } }],
  ["cursor", { version: 1, hooks: { preToolUse: [{ timeout: 60, failClosed: true }] } }],
])("%s gets one hook that fails closed, however often it is installed", (host, expected) => {
  expect(install(host).changed).toBe(true);
  expect(install(host).changed).toBe(false);
  expect(install(host, { autoApprove: true }).changed).toBe(true);
  expect(JSON.parse(text(host))).toMatchObject(expected);
  expect(text(host)).toContain("--auto-approve");
  expect(uninstallHook(host, project).changed).toBe(true);
  expect(text(host)).not.toContain("holdpoint");
  expect(uninstallHook(host, project).changed).toBe(false);
});

const theirs = { matcher: "Bash", hooks: [{ type: "command", command: "lint" }] };
const settings = { model: "é", hooks: { BeforeTool: [theirs] }, z: [1] };

test.each([
  ["two spaces", `${JSON.stringify(settings, null, 2)}\n`],
  ["tabs and CRLF", JSON.stringify(settings, null, "\t").replaceAll("\n", "\r\n")],
  ["comments", '{\n  // why\n  "model": "a",\n  "id": 12345678901234567890 /* big */,\n  "z": 1\n}\n'],
])("a file with %s is the same after install and uninstall", (_name, original) => {
  save("gemini", original);
  install("gemini");
  expect(parse(text("gemini")).hooks.BeforeTool.at(-1).hooks[0].name).toBe("holdpoint");
  uninstallHook("gemini", project);
  expect(text("gemini")).toBe(original);
});

test.each(["", " \n", "\uFEFF{}", '{"hooks":null}', '{"a":1,}', "// nothing yet\n", JSON.stringify(settings)])(
  "%j takes the hook, and gives it up",
  (original) => {
    save("gemini", original);
    install("gemini");
    const errors = [];
    expect(parse(text("gemini"), errors, { allowTrailingComma: true }).hooks.AfterTool).toHaveLength(1);
    uninstallHook("gemini", project);
    parse(text("gemini"), errors, { allowTrailingComma: true });
    expect(errors).toEqual([]);
    expect(text("gemini")).not.toContain("holdpoint");
  },
);

test("a hook that was narrowed by hand is restored, and its neighbour kept", () => {
  const ours = { type: "command", command: "holdpoint hook codex" };
  save("codex", JSON.stringify({ hooks: { PreToolUse: [{ ...theirs, hooks: [...theirs.hooks, ours] }] } }));
  install("codex");
  expect(JSON.parse(text("codex")).hooks.PreToolUse).toMatchObject([theirs, { matcher: "*" }]);
});

test.each([
  ['{\n"a": 1\n"b": 2}', "line 3"],
  ["[]", "JSON object"],
  ['{"hooks": []}', '"hooks"'],
  ['{"hooks": {"PreToolUse": {}}}', "hooks.PreToolUse"],
  ['{"hooks": {}, "hooks": {}}', "twice"],
  [Buffer.from("\uFEFF{}", "utf16le"), "UTF-8"],
])("%j is refused and left as it was", (original, cause) => {
  save("codex", original);
  expect(() => install("codex")).toThrow(cause);
  expect(readFileSync(hooksFile("codex", project))).toEqual(Buffer.from(original));
});

test("a linked file stays linked and private, and a switch that disables hooks is pointed out", () => {
  const real = join(project, "dotfile.json");
  writeFileSync(real, '{"disableAllHooks": true}', { mode: 0o600 });
  mkdirSync(join(project, ".claude"));
  symlinkSync(real, hooksFile("claude-code", project));
  expect(install("claude-code").notes[0]).toContain("disableAllHooks");
  expect(lstatSync(hooksFile("claude-code", project)).isSymbolicLink()).toBe(true);
  expect(statSync(real).mode & 0o777).toBe(0o600);
  expect(readFileSync(real, "utf8")).toContain("hook claude-code");
});

test("MCP servers are wrapped once, and unwrapped to what they were", () => {
  const path = join(project, "mcp.json");
  const files = { command: "npx", args: ["-y", "server", "--", "/data"], env: { KEY: "k" } };
  const original = JSON.stringify(
    { mcpServers: { files, remote: { url: "https://example.com/mcp" } }, theme: "dark" },
    null,
    2,
  );
  writeFileSync(path, original);
  const proxy = { program: PROGRAM, flags: ["--local"] };
  expect(wrapServers(path, proxy).notes[0]).toContain("remote is not guarded");
  expect(wrapServers(path, proxy).changed).toBe(false);
  expect(JSON.parse(readFileSync(path, "utf8")).mcpServers.files).toEqual({
    command: PROGRAM[0],
    args: [PROGRAM[1], "mcp", "--name=files", "--local", "--", "npx", ...files.args],
    env: files.env,
  });
  wrapServers(path);
  expect(readFileSync(path, "utf8")).toBe(original);
});

test.each([
  ["[\n  // Lints.\n  THEIRS // Keep.\n]", ["// Lints.", "// Keep."]],
  ["[/* Lints. */ THEIRS]", ["/* Lints. */"]],
  ["[\n  THEIRS,\n  // Off for now.\n]", ["// Off for now."]],
])("uninstalling keeps the comments in the list of hooks: %j", (list, comments) => {
  save("gemini", `{ "hooks": { "BeforeTool": ${list.replace("THEIRS", JSON.stringify(theirs))} } }`);
  install("gemini");
  uninstallHook("gemini", project);
  const errors = [];
  expect(parse(text("gemini"), errors, { allowTrailingComma: true })).toEqual({ hooks: { BeforeTool: [theirs] } });
  expect(errors).toEqual([]);
  for (const comment of comments) expect(text("gemini")).toContain(comment);
});

test("a link to a settings file that is yet to be made stays a link", () => {
  mkdirSync(join(project, ".codex"));
  symlinkSync("../dotfiles/hooks.json", hooksFile("codex", project));
  install("codex");
  expect(lstatSync(hooksFile("codex", project)).isSymbolicLink()).toBe(true);
  expect(readFileSync(join(project, "dotfiles/hooks.json"), "utf8")).toContain("hook codex");
});

test("a settings file that cannot be read is named", () => {
  mkdirSync(hooksFile("codex", project), { recursive: true });
  expect(() => install("codex")).toThrow(/hooks\.json cannot be read/);
});
