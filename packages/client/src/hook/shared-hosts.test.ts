import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { installHook, uninstallHook } from "../install/hooks.ts";
import { HOSTS } from "./hosts.ts";
import { parseHookOptions } from "./options.ts";
import { respond } from "./respond.ts";

let [root, project, state] = ["", "", ""];

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-hosts-")));
  [project, state] = [join(root, "project"), join(root, "state")];
  mkdirSync(project);
  vi.stubEnv("HOME", join(root, "home"));
  for (const name of ["HOLDPOINT_URL", "HOLDPOINT_POLICY", "CI", "GITHUB_ACTIONS"]) vi.stubEnv(name, "");
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  rmSync(root, { recursive: true });
});

describe("Cursor calls Claude Code's hook", () => {
  const optionsOf = (host) => parseHookOptions([...host.split(" "), "--state", state]);
  const install = (folder?) => installHook({ ...optionsOf("cursor"), standby: true }, ["holdpoint"], folder);
  async function send(host, command, hook_event_name = "preToolUse") {
    const call = { tool_name: "Shell", tool_input: { command }, tool_use_id: command, cwd: "" };
    const message = { conversation_id: "c1", workspace_roots: [project], hook_event_name, ...call };
    return (await respond(optionsOf(host), JSON.stringify(message), { parent: process.pid, hasTerminal: false }))
      .output;
  }
  const recorded = (type) =>
    (existsSync(join(state, "trail")) ? readdirSync(join(state, "trail")) : [])
      .flatMap((name) =>
        readFileSync(join(state, "trail", name), "utf8")
          .trim()
          .split("\n"),
      )
      .map((line) => JSON.parse(line))
      .filter((event) => event.type === type);

  test("which, alone, guards the call as Cursor's would", async () => {
    expect(await send("claude-code", "ls")).toEqual({ permission: "allow" });
    await send("claude-code", "ls", "postToolUse");
    expect(recorded("ended")).toMatchObject([{ agent: "cursor", data: { state: "succeeded" } }]);
    expect(await send("claude-code", "git push --force")).toMatchObject({ permission: "deny" });
  });

  test.each(["user", "project"])("which leaves it to the %s's Cursor hook while that is installed", async (scope) => {
    const folder = scope === "project" ? project : undefined;
    install(folder);
    const answers = await Promise.all(["claude-code", "cursor"].map((host) => send(host, "git push --force")));
    expect(answers).toEqual([{}, expect.objectContaining({ permission: "deny" })]);
    expect(recorded("proposed")).toHaveLength(1);
    uninstallHook("cursor", folder);
    expect(await send("claude-code", "git push --force")).toMatchObject({ permission: "deny" });
  });

  test("which decides too where it was given another policy", async () => {
    install(project);
    writeFileSync(join(project, "strict.yaml"), "rules: [{ id: none, match: { kind: '*' }, verdict: block }]");
    expect(await send("cursor", "ls")).toEqual({ permission: "allow" });
    expect(await send(`claude-code --policy ${join(project, "strict.yaml")}`, "ls")).toMatchObject({
      permission: "deny",
    });
  });

  test("which does not rely on a Cursor hook that is listed but does not run for this call", async () => {
    install(project);
    await send("cursor", "ls");
    expect(await send("claude-code", "git push --force")).toMatchObject({ permission: "deny" });
  });
});

describe.each(["linux", "darwin"])("whether Gemini can ask, looked up as on %s", (platform) => {
  const canAsk = (parent: number) => {
    vi.spyOn(process, "platform", "get").mockReturnValue(platform);
    return HOSTS.gemini.read({ tool_name: "read_file", cwd: project }, { parent, hasTerminal: true }).call.canAsk;
  };
  /** A process on a terminal of its own. */
  async function host(rest: string) {
    const line = `exec ${process.execPath} -e 'console.error(String(process.pid)); setTimeout(() => {}, 60000)' -- ${rest}`;
    const terminal = spawn("script", ["-qc", line, "/dev/null"]);
    const pid = Number.parseInt(String((await once(terminal.stdout, "data"))[0]), 10);
    onTestFinished(async () => void (process.kill(pid) && (await once(terminal, "close"))));
    return pid;
  }

  test.runIf(process.platform === "linux")("it can on a terminal, but not with -p, in CI or unseen", async () => {
    const [attended, headless, piped] = await Promise.all(["", "-p hello", "</dev/null"].map(host));
    expect([canAsk(attended), canAsk(headless), canAsk(2 ** 30)]).toEqual([true, false, false]);
    if (platform === "linux") expect(canAsk(piped)).toBe(false);
    vi.stubEnv("CI", "true");
    expect(canAsk(attended)).toBe(false);
  });
});
