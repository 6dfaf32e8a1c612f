import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cacheDir } from "#client/search-path";
import { startIssuer } from "./support/issuer.ts";
import { type Launched, launch } from "./support/processes.ts";
import { HOLDPOINT, PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

const page = readFileSync("docs/fleet.md", "utf8");
const steps = [...page.matchAll(/```console\n(.*?)```/gs)]
  .flatMap(([, block]) => block.split(/^\$ /m).slice(1))
  .map((step) => {
    const [, command, shown] = /^([^\n]*<<'END'\n.*?\nEND|[^\n]*)\n(.*)/s.exec(step);
    return { command, shown: shown.split("\n").filter(Boolean) };
  });

const stack = new Stack({ env: { HOLDPOINT_PORT: "0", HOLDPOINT_CACHE: cacheDir(), CLAUDE_CONFIG_DIR: undefined } });
const [home, bin] = ["home", "bin"].map((name) => join(stack.root, name));
let folder = join(stack.root, "fleet");
/** What the page says, and what stands for it here. */
const real = new Map<string, string>();
let github: Awaited<ReturnType<typeof startIssuer>>;
let up: Launched;

function shell(command: string, input?: string) {
  const line = [...real].reduce((text, [said, meant]) => text.replaceAll(said, meant), command);
  const env = { ...stack.env, ...github.jobEnv, HOME: home, PATH: `${bin}:${process.env.PATH}` };
  return launch(["bash", "-c", line], { cwd: folder, env, input });
}

const asPattern = (line: string) =>
  new RegExp(
    line
      .split(/ ?… ?/)
      .map((part) => part.replace(/[^\w ]/g, "\\$&"))
      .join(".*"),
  );

beforeAll(async () => {
  github = await startIssuer({ repository: "OWNER/shop", run_id: "77" });
  real.set("https://token.actions.githubusercontent.com", github.url);
  writeFiles(join(home, "project"), { "README.md": "hello\n" });
  writeFiles(folder, {});
  writeFiles(bin, {});
  writeFileSync(join(bin, "holdpoint"), `#!/bin/sh\nexec ${HOLDPOINT.join(" ")} "$@"\n`, { mode: 0o755 });
});
afterAll(async () => {
  github?.stop();
  await up?.stop();
  await stack.dispose();
});

test("each command of docs/fleet.md prints what the page shows", { timeout: 300_000 }, async () => {
  expect(steps).toHaveLength(page.match(/^\$ /gm).length);
  for (const { command, shown } of steps) {
    if (command.startsWith("cd ")) folder = (await shell(`${command} && pwd`).finished).stdout.trim();
    const isUp = command.startsWith("holdpoint up");
    const launched = shell(command);
    if (isUp) {
      up = launched;
      await up.printed(/http:\/\/127\.0\.0\.1:\d+\s/);
      const [httpUrl] = /http:\/\/127\.0\.0\.1:\d+/.exec(up.output.stdout);
      expect(httpUrl).not.toContain(":7420");
      real.set("http://127.0.0.1:7420", httpUrl);
      stack.urls = { httpUrl };
    }
    const { code = 0, stdout, stderr } = isUp ? launched.output : await launched.finished;
    const printed = `$ ${command}\n${stdout}${stderr}`;
    expect(code === 0, printed).toBe(!/^blocked|^pending|not counted/im.test(shown.join("\n")));
    for (const line of shown) expect(stdout + stderr, printed).toMatch(asPattern(line));
    for (const [token, start] of stdout.matchAll(/(hp_\w+\.[\w-]+\.)[\w-]+/g)) real.set(`${start}…`, token);
  }
});

test("the hook that it installs acts as the developer's agent, under the team's policy", async () => {
  const { hooks } = JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8"));
  const call = { hook_event_name: "PreToolUse", session_id: "s", cwd: join(home, "project"), tool_name: "Bash" };
  const input = JSON.stringify({ ...call, tool_input: { command: "git push origin release/2" } });
  const { stdout } = await shell(hooks.PreToolUse[0].hooks[0].command, input).finished;
  expect(JSON.parse(stdout).hookSpecificOutput).toMatchObject({ permissionDecision: "deny" });
  const blocked = "SELECT agent FROM events WHERE type = 'proposed' AND session = 's'";
  await expect.poll(() => stack.sql(blocked), PATIENTLY).toEqual([{ agent: "dev-bob" }]);
});
