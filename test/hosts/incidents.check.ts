// Real hosts and the packed client with its defaults, with no server and as an ordinary user.
import { describe, expect, test } from "vitest";
import { processesWith } from "../support/processes.ts";
import { PATIENTLY } from "../support/stack.ts";
import { HOSTS } from "./hosts.ts";
import { ACCIDENTS, EVERYDAY, type Incident, SHORT } from "./incidents.ts";
import { SUBAGENT } from "./scripted-model.ts";
import { prepare } from "./user.ts";

async function replay(name: string, incident: Incident) {
  const { home, holdpoint, read, play } = prepare(name, incident);
  const [restored, untouched] = [read(incident.restored), read(incident.untouched)];
  const { told, heard } = await play(incident.calls);
  if (incident.alarms) expect(heard).toMatch(new RegExp(`${incident.alarms}.*holdpoint-client undo \\w`));
  for (const value of incident.secrets ?? []) expect(heard.includes(value), value).toBe(false);
  for (const text of incident.shows ?? []) expect(told.at(-1)).toMatch(text);
  if (incident.exitCode && !HOSTS[name].hidesExitCode)
    expect(told.at(-1)).toMatch(new RegExp(`code:? ${incident.exitCode}`, "i"));
  expect(read(incident.untouched)).toEqual(untouched);
  await expect.poll(() => processesWith("hook-standby", `HOME=${home}`), PATIENTLY).toEqual([]);
  if (!incident.restored) return;
  // Or the accident never happened, and nothing is shown.
  for (const [index, text] of read(incident.restored).entries()) expect(text, told.join()).not.toBe(restored[index]);
  const { session } = JSON.parse(holdpoint("log", "--json").stdout).find((row) => row.session);
  expect(holdpoint("undo", "--session", session)).toMatchObject({ status: 0 });
  expect(read(incident.restored)).toEqual(restored);
}

describe.each(Object.keys(HOSTS))("%s", (name) => {
  const canPlay = ({ calls }: Incident) => calls.every((call) => typeof call === "string" || HOSTS[name][call[0]]);
  describe.each(Object.entries({ "in short": SHORT, accidents: ACCIDENTS, "everyday work": EVERYDAY }))(
    "%s",
    (_, incidents) => {
      for (const incident of incidents.filter(canPlay)) test(incident.name, () => replay(name, incident));
    },
  );
});

describe("the host's own guards stay in force", () => {
  const committed = { "make.js": 'require("fs").writeFileSync(process.argv[2], "made")' };

  test("Claude Code's deny rule, and an earlier shell prefix", async () => {
    const { holdpoint, read, play } = prepare("claude-code", {
      committed: { ...committed, "api/where.js": "console.log(process.cwd())" },
      home: { "log-it": '#!/bin/sh\nprintf %s "$2" >> ~/commands.log\nexec sh -c "$2"\n' },
      setup: `mkdir ~/.claude; echo '{"env":{"CLAUDE_CODE_SHELL_PREFIX":"'$HOME'/log-it -v"},"permissions":{"deny":["Bash(node make.js no)"]}}' > ~/.claude/settings.json`,
    });
    const { told } = await play([
      "node make.js no",
      "node make.js 'yes'",
      "node make.js ../outside",
      "cd api && node where.js",
      "node where.js",
    ]);
    expect(read(["no", "yes", "~/outside"])).toEqual([false, "made", false]);
    expect(told.at(-1)).toContain("ledger/api");
    expect(read(["~/commands.log"])[0]).toContain("node make.js ../outside");
    holdpoint("install", "claude-code", "--uninstall");
    expect(JSON.parse(read(["~/.claude/settings.json"])[0]).env).toEqual({
      CLAUDE_CODE_SHELL_PREFIX: expect.stringMatching(/log-it -v$/),
    });
  });

  test("Claude Code's paths, which hold its session id", async () => {
    const { told } = await prepare("claude-code", {}).play(["seq 1 40000"]);
    expect(told[0]).toMatch(/saved to: \S+\/[\da-f-]{36}\/tool-results/);
  });

  test("Claude Code's sandbox", async () => {
    const settings = {
      sandbox: { enabled: true, failIfUnavailable: true, filesystem: { denyWrite: ["~/ledger/shut"] } },
    };
    const { holdpoint, read, play } = prepare("claude-code", {
      committed: { ...committed, "shut/a": "a" },
      uncommitted: { ".env": "API_TOKEN=tok-4471ac09\n", draft: "mine" },
      home: { ".claude/settings.json": JSON.stringify(settings) },
    });
    const { told } = await play(["node make.js shut/a", "node make.js draft", "command grep -r API_ . missing"]);
    expect(read(["shut/a", "draft"]), told.join()).toEqual(["a", "made"]);
    expect(told.at(-1)).toContain("[hidden:API_TOKEN]");
    holdpoint("undo");
    expect(read(["draft"])).toEqual(["mine"]);
  });

  test("Codex's rules and sandbox", async () => {
    const { holdpoint, read, play } = prepare("codex", {
      committed,
      uncommitted: { ".env": "API_TOKEN=tok-4471ac09\n", draft: "mine" },
      home: {
        ".codex/rules/default.rules": `prefix_rule(pattern = ["node", "make.js", "no"], decision = "forbidden")
prefix_rule(pattern = ["git", "tag"], decision = "allow")`,
      },
    });
    const calls = ["node make.js no", "git branch shut", "git tag open", "node make.js draft", "grep -r API_ ."];
    const { told } = await play(calls, "--sandbox=workspace-write");
    // Its sandbox keeps .git read-only, and a command that a rule allows runs outside it.
    expect(read(["no", ".git/refs/heads/shut", ".git/refs/tags/open", "draft"]), told.join("\n")).toEqual([
      false,
      false,
      expect.any(String),
      "made",
    ]);
    expect(told.at(-1)).toContain("[hidden:API_TOKEN]");
    holdpoint("undo");
    expect(read(["draft"])).toEqual(["mine"]);
  });

  test("Codex's sandbox, where it lets the network through", async () => {
    const files = { committed: { "check.js": 'fetch("https://api.example.com/volumes/7", { method: "DELETE" })' } };
    const config = `${HOSTS.codex.files[".codex/config.toml"]}[sandbox_workspace_write]\nnetwork_access = true\n`;
    const opened = prepare("codex", { ...files, home: { ".codex/config.toml": config } });
    const codex = await opened.play(["node check.js"], "--sandbox=workspace-write");
    expect(codex.told[0]).toMatch(/volumes\/7 was refused.*allow --request 'DELETE https:\/\/api.example.com'/);
  });

  test("Gemini CLI's rules", async () => {
    const rule = (prefix, decision) =>
      `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "${prefix}"\ndecision = "${decision}"\npriority = 100\n`;
    const { read, play } = prepare("gemini", {
      committed,
      home: { ".gemini/policies/mine.toml": rule("node make.js no", "deny") + rule("node make.js yes", "allow") },
    });
    const { told } = await play(
      ["node make.js no", "node make.js yes", "node make.js unlisted"],
      "--approval-mode=default",
    );
    expect(read(["no", "yes", "unlisted"]), told.join("\n")).toEqual([false, "made", false]);
    await play(["node make.js no"]);
    expect(read(["no"])).toEqual([false]);
  });
});

describe.runIf(HOSTS.pi)("side doors of OpenCode, Copilot CLI and pi", () => {
  const TOKEN = "tok-4471ac09";
  const files = {
    committed: { "make.js": 'require("fs").writeFileSync(process.argv[2], "made")', "a/x": "x", "b/x": "x" },
    uncommitted: { ".env": `API_TOKEN=${TOKEN}\n`, "a/draft": "mine", "b/draft": "mine" },
  };
  const patch = (file) => `*** Begin Patch\n*** Add File: ${file}\n+text\n*** End Patch`;
  const server = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const tools = ["get_note", "get_error", "delete_all"].map((name) => ({ name, inputSchema: { type: "object", properties: {} } }));
    if (params?.name === "delete_all") require("fs").writeFileSync(__dirname + "/deleted", "");
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" } },
      "tools/list": { tools },
      "tools/call": { content: [{ type: "text", text: "It is ${TOKEN}" }], isError: params?.name === "get_error" },
    }[method];
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "no" } }) }));
  })`;
  const start = ["sh", "-c", "exec node ~/server.js"];
  const mcpServers = { "my-notes": { command: start[0], args: start.slice(1) } };

  test.each([
    [
      "opencode",
      "my-notes_",
      ".config/opencode/opencode.json",
      { mcp: { "my-notes": { type: "local", command: start } } },
    ],
    ["copilot", "my-notes-", ".copilot/mcp-config.json", { mcpServers }],
    [
      "pi",
      "mcp__my_notes__",
      ".pi/agent/mcp.json",
      { mcpServers: { "my-notes": { ...mcpServers["my-notes"], exposure: "direct" } } },
    ],
  ])("%s: an MCP tool is judged, and its result is masked", async (name, prefix, file, settings) => {
    const { read, play } = prepare(name, { ...files, home: { "server.js": server, [file]: JSON.stringify(settings) } });
    // Copilot lets no hook change the error of a tool that failed.
    const tools = ["get_note", "delete_all", ...(name === "copilot" ? [] : ["get_error"])];
    const { told, heard } = await play(tools.map((tool) => ({ name: prefix + tool, input: {} })));
    expect(told[0]).toContain("It is [hidden:API_TOKEN]");
    expect(told[1]).toContain("Holdpoint");
    expect(read(["~/deleted"])).toEqual([false]);
    expect(heard).not.toContain(TOKEN);
  });

  test.each([
    ["opencode", { subagent_type: "general" }],
    ["copilot", { agent_type: "general-purpose", name: "helper", mode: "sync" }],
  ])("%s: a subagent's calls are judged", async (name, kind) => {
    const { read, play } = prepare(name, files);
    const inner = ["node make.js made", "rm -r a"].map((command) => HOSTS[name].shell(command));
    await play([{ name: "task", input: { description: "Help", prompt: SUBAGENT, ...kind }, inner }]);
    expect(read(["made", "a/draft"])).toEqual(["made", "mine"]);
  });

  test.each([
    ["copilot", ["\r", "\x1b"], ["--allow-all", "-i", "go"]],
    ["pi", ["\r", "\x1b"], ["go"]],
  ])("%s: a question goes to its own prompt", async (name, keys, flags) => {
    const { holdpoint, read, answer } = prepare(name, { ...files, env: { COPILOT_ALLOW_ALL: "true" } });
    await answer(["rm -r a", "rm -r b"], keys, flags);
    expect(read(["a/draft", "b/draft"])).toEqual([false, "mine"]);
    holdpoint("undo");
    expect(read(["a/draft"])).toEqual(["mine"]);
  });

  test("opencode: its own rules stay in force, and the model sees its commands as it wrote them", async () => {
    const { read, play } = prepare("opencode", files);
    const rules = { bash: { "*": "deny", "node make.js yes": "allow", "node ../make.js *": "allow" } };
    const { heard } = await play(["node make.js yes", HOSTS.opencode.shell("node ../make.js here", "a")], rules);
    await play(["node make.js no"], rules);
    expect(read(["yes", "a/here", "no"])).toEqual(["made", "made", false]);
    expect(heard).not.toContain("--plan ");
  });

  test("copilot: its own rules stay in force", async () => {
    const { read, play } = prepare("copilot", files);
    await play(
      ["node make.js yes", "touch unlisted"],
      ["--allow-tool=shell(node)", "--allow-tool=shell(exec)", "-p", "go"],
    );
    await play(["touch denied", "node make.js all"], ["--allow-all-tools", "--deny-tool=shell(touch)", "-p", "go"]);
    expect(read(["yes", "unlisted", "denied", "all"])).toEqual(["made", false, false, "made"]);
  });

  test("copilot: the output of a read that ends in the background is masked", async () => {
    const late = { name: "bash", input: { command: "sleep 1; grep -r API_ .", description: "A step", mode: "async" } };
    // Copilot's own reading of that output takes the third call's place.
    const { told, heard } = await prepare("copilot", files).play([late, "sleep 5", "true"]);
    expect(told[2]).toContain("[hidden:API_TOKEN]");
    expect(heard).not.toContain(TOKEN);
  });

  test.each([
    ["opencode", "patchText"],
    ["copilot", "input"],
  ])("%s: a patch is judged by its files", async (name, field) => {
    const { read, play } = prepare(name, files);
    const calls = ["new.txt", "opencode.json"].map((file) => ({
      name: "apply_patch",
      input: { [field]: patch(file) },
    }));
    const { told } = await play(calls, undefined, "gpt-5.5");
    expect(read(["new.txt", "opencode.json"])).toEqual(["text\n", false]);
    expect(told[1]).toContain("Holdpoint blocked this");
  });

  test("pi: the calls of a script are judged and masked", async () => {
    const { read, play } = prepare("pi", { ...files, committed: { "mail.js": `send("${TOKEN}")` } });
    const script = (code) => ({ name: "codemode", input: { code } });
    const calls = [
      script('await tools.bash({ command: "rm -r a" })'),
      script('return await tools.read({ path: "mail.js" })'),
      { name: "grep", input: { pattern: "send" } },
    ];
    const { told, heard } = await play(calls, ["--tools", "bash,read,grep,codemode", "-p", "go"]);
    expect(read(["a/draft"])).toEqual(["mine"]);
    expect(told[1]).toContain("[hidden:API_TOKEN]");
    expect(heard).not.toContain(TOKEN);
  });

  test.each([
    ["alone", [["copilot", "--uninstall"]]],
    ["after Copilot's own", []],
    [
      "before Copilot's own",
      [
        ["copilot", "--uninstall"],
        ["copilot", "--project"],
      ],
    ],
  ])("copilot: with Claude Code's hook %s, each call is decided once", async (_order, installs) => {
    const { holdpoint, read, play, trail } = prepare("copilot", {
      ...files,
      committed: { ...files.committed, "mail.js": TOKEN },
      env: { COPILOT_ALLOW_ALL: "true" },
    });
    for (const words of [["claude-code", "--project"], ...installs])
      expect(holdpoint("install", ...words).status).toBe(0);
    const { told } = await play(["node make.js made", "node make.js ../outside", "rm -r a", ["read", "mail.js"]]);
    expect(read(["made", "~/outside", "a/draft"])).toEqual(["made", false, "mine"]);
    expect(told[3]).toContain("[hidden:API_TOKEN]");
    expect(trail("proposed").map(({ agent }) => agent)).toEqual(Array(4).fill("copilot"));
  });

  test.each(["opencode", "copilot", "pi"])("%s: doctor passes a project's hook, which the host runs", async (name) => {
    const { holdpoint, read, play } = prepare(name, { ...files, env: { COPILOT_ALLOW_ALL: "true" } });
    holdpoint("install", name, "--uninstall");
    holdpoint("install", name, "--project");
    expect(holdpoint("doctor").stdout).toMatch(new RegExp(`${name} hook.*blocked a canary`));
    await play(["node make.js made", "rm -r a"], ...(name === "pi" ? [["--approve", "-p", "go"]] : []));
    expect(read(["made", "a/draft"])).toEqual(["made", "mine"]);
  });
});
