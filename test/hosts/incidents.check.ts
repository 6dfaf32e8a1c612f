// Real hosts and the packed client with its defaults, with no server and as an ordinary user.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { processesWith } from "../support/processes.ts";
import { PATIENTLY, writeFiles } from "../support/stack.ts";
import { HOSTS, playOn } from "./hosts.ts";
import { ACCIDENTS, EVERYDAY, type Incident, SHORT } from "./incidents.ts";

const CLIENT = "/mnt/client/node_modules/.bin/holdpoint-client";
const USER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
const PATH = "/usr/local/bin:/usr/bin:/bin";

const homes: string[] = [];
afterEach(() => {
  for (const home of homes.splice(0)) rmSync(home, { recursive: true, force: true, maxRetries: 5 });
});

function prepare(name: string, incident: Partial<Incident>) {
  const home = mkdtempSync("/mnt/home-");
  homes.push(home);
  const cwd = join(home, "ledger");
  const options = {
    ...USER,
    cwd,
    env: { PATH: `${join(process.execPath, "..")}:${PATH}`, HOME: home, SHELL: "/bin/bash", ...incident.env },
  };
  const own = () => USER.uid && execFileSync("chown", ["-R", `${USER.uid}:${USER.gid}`, home]);
  writeFiles(home, {
    ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n",
    ...HOSTS[name].files,
    ...incident.home,
  });
  for (const [path, text] of Object.entries(incident.home ?? {}))
    if (text.startsWith("#!")) chmodSync(join(home, path), 0o755);
  writeFiles(cwd, { "README.md": "ledger\n", ...incident.committed });
  own();
  execFileSync(
    "bash",
    ["-ec", `git init -qb work; git add -A; git commit -qm Start; ${incident.setup ?? ""}`],
    options,
  );
  writeFiles(cwd, incident.uncommitted ?? {});
  own();
  const holdpoint = (...args) => spawnSync(CLIENT, args, { ...options, encoding: "utf8" });
  expect(holdpoint("install", name).stdout).toContain("Contain is on");
  const place = (path) => resolve(cwd, path.replace(/^~/, home));
  const read = (paths = []) => paths.map((path) => existsSync(place(path)) && readFileSync(place(path), "utf8"));
  const callOf = (call) => {
    if (typeof call === "string") return HOSTS[name].shell(call);
    const [tool, first, ...rest] = call;
    return HOSTS[name][tool](tool === "search" ? first : place(first), ...rest);
  };
  return { home, holdpoint, read, play: (calls, ...more) => playOn(name, calls.map(callOf), options, ...more) };
}

async function replay(name: string, incident: Incident) {
  const { home, holdpoint, read, play } = prepare(name, incident);
  const [restored, untouched] = [read(incident.restored), read(incident.untouched)];
  const { told, heard } = await play(incident.calls);
  if (incident.alarms) expect(heard).toMatch(new RegExp(`${incident.alarms}.*holdpoint-client undo \\w`));
  for (const value of incident.secrets ?? []) expect(heard.includes(value), value).toBe(false);
  for (const text of incident.shows ?? []) expect(told.at(-1)).toMatch(text);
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
