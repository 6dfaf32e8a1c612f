import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launch, processesWith } from "./support/processes.ts";
import { HOLDPOINT, PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

let stack: Stack;
beforeAll(async () => {
  stack = await Stack.start({ files: { "src/a.ts": "a\n" } });
  // A process that writes the trail or asks the server leaves its id, so that a test can tell who decided.
  writeFiles(stack.root, {
    "witness.cjs": `const fs = require("node:fs"), note = () => fs.writeFileSync(process.env.WITNESS, String(process.pid));
      const { appendFileSync } = fs;
      fs.appendFileSync = (...args) => (note(), appendFileSync(...args));
      require("node:diagnostics_channel").subscribe("http.client.request.start", note);`,
  });
});
afterAll(() => stack.dispose());

/** A host's hook. With no server, each has a state folder of its own. */
function installed({ server = false, flags = [] as string[] } = {}) {
  const own = mkdtempSync(join(stack.root, "h"));
  const state = server ? stack.stateDir : own;
  const folder = join(state, "standby");
  const witness = join(own, "witness");
  const env = { HOLDPOINT_DIR: state, WITNESS: witness, NODE_OPTIONS: `--require ${join(stack.root, "witness.cjs")}` };
  const listed = (ending) => (existsSync(folder) ? readdirSync(folder) : []).filter((name) => name.endsWith(ending));
  const standbys = () => processesWith("hook-standby", `WITNESS=${witness}`);
  const lastDecider = () => Number(readFileSync(witness, "utf8"));
  const lastWasStandby = () => standbys().includes(lastDecider());

  function start(command, { more = {}, through = [] as string[], cwd = stack.workspace, session = own } = {}) {
    const input = JSON.stringify({
      session_id: session,
      cwd: stack.workspace,
      tool_name: "Bash",
      tool_input: { command },
    });
    return launch([...through, ...HOLDPOINT, "hook", "claude-code", ...flags], {
      env: { ...env, ...more },
      input,
      cwd,
    });
  }

  async function call(...args: Parameters<typeof start>) {
    const { code, stdout, stderr } = await start(...args).finished;
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    const says = stdout ? JSON.parse(stdout).hookSpecificOutput.permissionDecision : "pass";
    return { says, stdout, byStandby: lastWasStandby() };
  }

  /** On a busy machine a standby may be too slow to take a call, which is then rightly decided without it. */
  async function served(...args: Parameters<typeof start>) {
    let answer: Awaited<ReturnType<typeof call>>;
    const attempt = async () => {
      answer = await call(...args);
      return answer.byStandby;
    };
    await expect.poll(attempt, PATIENTLY).toBe(true);
    return answer;
  }

  return { folder, listed, standbys, lastDecider, lastWasStandby, start, call, served };
}

describe("with no server", () => {
  test("one call leaves no process, and the second starts one, which ends with its folder", async () => {
    const hook = installed();
    await hook.call("ls");
    expect(hook.standbys()).toEqual([]);
    await hook.call("ls");
    expect(hook.standbys()).toHaveLength(1);
    await hook.served("ls");
    expect([hook.standbys().length, hook.listed("").length]).toEqual([1, 1]);
    rmSync(hook.folder, { recursive: true });
    await expect.poll(hook.standbys, PATIENTLY).toEqual([]);
  });

  test("it answers as a hook without one does, which starts none", async () => {
    const [hook, alone] = [installed(), installed({ flags: ["--no-standby"] })];
    const said = [];
    for (const command of ["ls", "rm -rf src", "sudo ls", "echo 'é\n😀' > /etc/x", `# ${"long ".repeat(50_000)}\nls`]) {
      const answer = await hook.served(command);
      expect(await alone.call(command)).toEqual({ ...answer, byStandby: false });
      said.push(answer.says);
    }
    expect(said.slice(0, 4)).toEqual(["pass", "ask", "deny", "deny"]);
    expect([alone.standbys(), existsSync(alone.folder)]).toEqual([[], false]);
  });

  test("it reads the policy and the files anew, from the caller's working folder", async () => {
    const hook = installed({ flags: ["--policy", "rules.yaml"] });
    const [lax, strict] = ["lax", "strict"].map((name) => join(stack.root, name));
    writeFiles(stack.root, { "lax/rules.yaml": "{}", "strict/rules.yaml": "mode: read_only" });
    expect((await hook.served("ls", { cwd: lax })).says).toBe("pass");
    expect((await hook.served("ls", { cwd: strict })).says).toBe("deny");
    writeFileSync(join(lax, "rules.yaml"), "mode: read_only");
    expect((await hook.served("ls", { cwd: lax })).says).toBe("deny");

    writeFileSync(join(lax, "rules.yaml"), "{}");
    for (const count of [2, 3]) {
      writeFiles(stack.workspace, { "grows/1.ts": "", [`grows/${count}.ts`]: "" });
      expect((await hook.served("rm -r grows", { cwd: lax })).stdout).toContain(`${count} files`);
    }
  });

  test("a call with another environment is not its to answer", async () => {
    const hook = installed();
    await hook.served("ls");
    writeFileSync(join(stack.root, "other.yaml"), "mode: read_only");
    const more = { HOLDPOINT_POLICY: join(stack.root, "other.yaml") };
    expect(await hook.call("ls", { more })).toMatchObject({ says: "deny", byStandby: false });
    await hook.call("ls", { more });
    expect(hook.standbys()).toHaveLength(1);
  });

  test("it ends with the host", async () => {
    const hook = installed();
    const host = `const [, ...command] = process.argv, input = require("fs").readFileSync(0);
      for (const _ of [1, 2]) require("child_process").execFileSync(command[0], command.slice(1), { input });
      setTimeout(() => {}, 60000)`;
    const running = hook.start("ls", { through: [process.execPath, "-e", host] });
    await expect.poll(() => hook.listed(".sock"), PATIENTLY).toHaveLength(1);
    await running.stop();
    await expect.poll(hook.standbys, PATIENTLY).toEqual([]);
  });

  test("the variables that a shell keeps for itself start no second one", async () => {
    const hook = installed();
    await hook.served("ls");
    await hook.served("ls", { more: { SHLVL: "7", _: "/bin/sh", PWD: "/a", OLDPWD: "/b" } });
    expect(hook.standbys()).toHaveLength(1);
  });

  test("it takes added folders from the caller's host, not from the one that started it", async () => {
    const hook = installed();
    const host = "require('child_process').spawnSync(process.argv[3], process.argv.slice(4), { stdio: 'inherit' })";
    const adding = (folder) => ({ through: [process.execPath, "-e", host, "--", "--add-dir", folder] });
    await hook.served("ls");
    expect((await hook.served("touch /srv/added/a", adding("/srv/added"))).says).toBe("pass");
    expect((await hook.served("touch /srv/added/a", adding("/srv/other"))).says).toBe("deny");
  });

  test("whoever only reaches the socket gets no answer, and is cut off if it sends too much", async () => {
    const hook = installed();
    await hook.served("ls");
    const [standby] = hook.standbys();
    const request = { input: "{}", cwd: "/", caller: { parent: 1, hasTerminal: false } };
    writeFileSync(join(hook.folder, "planted.call"), JSON.stringify(request));
    for (const line of ["nonsense", JSON.stringify(request), JSON.stringify({ identity: "", file: "planted.call" })]) {
      const socket = connect(join(hook.folder, hook.listed(".sock")[0]));
      await once(socket, "connect");
      socket.write(`${line}\n`);
      expect(await text(socket)).toBe("");
    }
    const flood = connect(join(hook.folder, hook.listed(".sock")[0])).on("error", () => {});
    flood.resume().write("x".repeat(5 * 2 ** 20));
    await expect.poll(() => flood.closed, PATIENTLY).toBe(true);
    await hook.served("ls");
    expect(hook.standbys()).toEqual([standby]);
  });

  test("a frozen or killed one is passed over, and a killed one is replaced", async () => {
    const hook = installed();
    await hook.served("ls");
    const [standby] = hook.standbys();
    for (const signal of ["SIGSTOP", "SIGKILL"]) {
      process.kill(standby, signal);
      expect(await hook.call("sudo ls")).toMatchObject({ says: "deny", byStandby: false });
      expect(hook.listed(".call")).toEqual([]);
    }
    expect((await hook.served("sudo ls")).says).toBe("deny");
  });

  test("no more than eight stand by", async () => {
    const hook = installed();
    for (let kind = 0; kind < 9; kind++) for (const _ of [1, 2]) await hook.call("ls", { session: `s${kind}` });
    expect(hook.standbys()).toHaveLength(8);
    await expect.poll(() => hook.listed(".starting"), PATIENTLY).toEqual([]);
    rmSync(hook.folder, { recursive: true });
    await expect.poll(hook.standbys, PATIENTLY).toEqual([]);
  });
});

describe("while it waits for an approval", () => {
  const approver = (...request) => stack.http(stack.token("approver"), ...request);
  const pending = async () => (await approver("GET", "/v1/requests")).body;
  async function vote(choice) {
    const [{ id, agent }] = await pending();
    expect((await approver("POST", `/v1/requests/${id}/votes?agent=${agent}`, { choice })).status).toBe(200);
  }

  async function waitingInStandby(name) {
    const hook = installed({ server: true });
    writeFiles(stack.workspace, { [`${name}/a.ts`]: "a\n" });
    await hook.served("ls");
    let waiting: ReturnType<typeof launch>;
    const attempt = async () => {
      await waiting?.stop();
      await expect.poll(pending, PATIENTLY).toEqual([]);
      waiting = hook.start(`rm -rf ${name}`);
      await expect.poll(pending, PATIENTLY).toHaveLength(1);
      return hook.lastWasStandby();
    };
    await expect.poll(attempt, PATIENTLY).toBe(true);
    return { hook, waiting };
  }

  test("other calls go on, and the approval reaches the caller", async () => {
    const { hook, waiting } = await waitingInStandby("approved");
    expect(await hook.call("ls")).toMatchObject({ says: "pass", byStandby: false });
    await vote("approve");
    expect(await waiting.finished).toEqual({ code: 0, stdout: "", stderr: "" });
  });

  test.each(["SIGTERM", "SIGKILL"])("%s to the caller withdraws the request", async (signal) => {
    const { hook, waiting } = await waitingInStandby(signal);
    await waiting.stop(signal);
    await expect.poll(pending, PATIENTLY).toEqual([]);
    await hook.served("ls");
  });

  test("if it is killed, the caller takes over and the tool is still held", async () => {
    const { hook, waiting } = await waitingInStandby("orphaned");
    process.kill(hook.standbys()[0], "SIGKILL");
    await expect.poll(hook.lastDecider, PATIENTLY).toBe(waiting.child.pid);
    await expect.poll(pending, PATIENTLY).toHaveLength(1);
    await vote("reject");
    expect((await waiting.finished).stdout).toContain('"deny"');
  });
});
