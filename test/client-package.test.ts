import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, test } from "vitest";
import { HOME_FILES, NEEDS_A_LIBRARY } from "./support/lazy-modules.ts";
import { processesWith, removeScratch } from "./support/processes.ts";
import { PATIENTLY, writeFiles } from "./support/stack.ts";

const root = mkdtempSync(join(tmpdir(), "holdpoint-package-"));
const project = join(root, "project");
const program = join(project, "node_modules/.bin/holdpoint-client");
const env = { PATH: process.env.PATH, HOME: join(root, "home") };
const run = (file, args, options = {}) => execFileSync(file, args, { cwd: project, encoding: "utf8", ...options });

beforeAll(() => {
  writeFiles(project, { "package.json": '{ "type": "module" }' });
  const archive = run("npm", ["run", "--silent", "pack:client", "--", root], { cwd: "." }).trim();
  run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", archive]);
}, 300_000);
afterAll(() => removeScratch(root));

test("it installs in under 15 MB, with no server's libraries", () => {
  expect(Number.parseInt(run("du", ["-sk", "node_modules"]), 10) * 1024).toBeLessThan(15_000_000);
  expect(readdirSync(join(project, "node_modules")).join()).not.toMatch(/temporal|clickhouse|chdb|fastify/);
});

test("it exports what it promises, and carries its parsers", () => {
  const script = `
    import * as client from "@holdpoint/client";
    import * as adapters from "@holdpoint/client/adapters";
    const actions = [{ kind: "sql", statement: "select 1" }, ...["python3 -c 'print(1)'", "node -e 1", "ruby -e 'puts 1'", "perl -e 'print 1'"]];
    const verdicts = await Promise.all(actions.map(async (action) => (await client.check(action)).verdict));
    const nats = await client.connect({ natsUrl: "nats://127.0.0.1", name: "a", creds: "missing" }).catch(({ code }) => code);
    console.log(JSON.stringify([Object.keys(client), Object.keys(adapters), verdicts, nats]));`;
  expect(JSON.parse(run(process.execPath, ["--input-type=module", "-e", script], { env }))).toEqual([
    ["HoldpointError", "RefusedError", "check", "connect"],
    ["claudeAgentHooks", "guardAiTools", "guardOpenAiTools", "guardOpenClaw", "langchainMiddleware"],
    Array(5).fill("allow"),
    "unavailable",
  ]);
});

test.each(NEEDS_A_LIBRARY)("its library and its hook load %s on first use", (_, command, said) => {
  writeFiles(env.HOME, HOME_FILES);
  const script = `import { check } from "@holdpoint/client"; console.log(JSON.stringify(await check(process.argv[1])));`;
  const { verdict, effects } = JSON.parse(
    run(process.execPath, ["--input-type=module", "-e", script, command], { env }),
  );
  expect(verdict).not.toBe("allow");
  expect(effects.map(({ target, place }) => `${target} ${place?.context}`).join()).toContain(said);
  const input = JSON.stringify({ cwd: project, tool_name: "Bash", tool_input: { command } });
  expect(run(program, ["hook", "claude-code", "--local"], { env, input })).toContain(said);
});

test("its hook loads the parser of a host's settings on first use", () => {
  const shared = join(root, "shared");
  const settings = `// mine\n{ "permissions": { "additionalDirectories": [${JSON.stringify(shared)}] } }`;
  writeFiles(project, { ".claude/settings.json": settings });
  const input = JSON.stringify({ cwd: project, tool_name: "Bash", tool_input: { command: `touch ${shared}/a` } });
  expect(run(program, ["hook", "claude-code", "--local"], { env, input })).toBe("");
});

test("it carries the plugins, whose hook blocks doctor's canary", () => {
  const options = { env: { ...env, HOME: join(root, "plugged"), XDG_CONFIG_HOME: "", PI_CODING_AGENT_DIR: "" } };
  for (const host of ["opencode", "pi"]) run(program, ["install", host], options);
  expect(run(program, ["doctor"], options)).toMatch(/opencode hook.*blocked a canary[\s\S]*pi hook.*blocked a canary/);
});

test("a standby writes nothing beside the program, which may be replaced or removed while it lives", async () => {
  const state = join(root, "standing-by");
  const input = JSON.stringify({ cwd: project, tool_name: "Bash", tool_input: { command: "ls" } });
  for (const _ of [1, 2]) run(program, ["hook", "claude-code"], { env: { ...env, HOLDPOINT_DIR: state }, input });
  await expect.poll(() => readdirSync(join(state, "standby")), PATIENTLY).toEqual([expect.stringMatching(/sock$/)]);
  const files = () => readdirSync(join(project, "node_modules/@holdpoint/client/dist/hook"));
  const before = files();
  rmSync(state, { recursive: true });
  await expect.poll(() => processesWith("hook-standby", `HOLDPOINT_DIR=${state}`), PATIENTLY).toEqual([]);
  expect(files()).toEqual(before);
});

test("its types stand alone, and catch a wrong action", () => {
  copyFileSync("examples/agent.ts", join(project, "agent.ts"));
  writeFiles(project, {
    "wrong.ts":
      'import { check } from "@holdpoint/client";\nimport "@holdpoint/client/adapters";\n// @ts-expect-error\ncheck({ kind: "shell" });',
  });
  const flags = [
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "--typeRoots",
    resolve("node_modules/@types"),
    "--types",
    "node",
  ];
  expect(run(resolve("node_modules/.bin/tsc"), [...flags, "agent.ts", "wrong.ts"])).toBe("");
});

test("its program installs a hook that decides, and proxies MCP", async () => {
  writeFiles(root, { "policy.yaml": "policies: { filesystem: { write: block } }" });
  const { file } = JSON.parse(
    run(program, ["install", "codex", "--json", "--policy", join(root, "policy.yaml")], { env }),
  );
  const [{ command }] = (await import(file, { with: { type: "json" } })).default.hooks.PreToolUse[0].hooks;
  const hook = (line) =>
    run("sh", ["-c", command], { env, input: JSON.stringify({ tool_name: "Bash", tool_input: { command: line } }) });
  expect(hook("psql -c 'select 1'")).toContain('"permissionDecision":"allow"');
  expect(hook("touch a")).toContain("Holdpoint blocked this");
  expect(run(program, ["doctor"], { env })).toMatch(/codex hook.*blocked a canary/);

  const client = new Client({ name: "test", version: "1" });
  const args = ["mcp", "--", process.execPath, resolve("test/support/mcp-server.mjs"), "stdio"];
  await client.connect(new StdioClientTransport({ command: program, args, env, cwd: project }));
  const reply = await client.callTool({ name: "get_note", arguments: { name: "a" } }).finally(() => client.close());
  expect(reply.content).toEqual([{ type: "text", text: "note a" }]);
});
