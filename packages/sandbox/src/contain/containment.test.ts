import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { isSecretPath } from "#effects";
import { NO_CREDENTIALS } from "#sandbox";
import { BWRAP, CODE, commitAll, LIMITS, putFiles, Rig } from "../../../../test/support/sandbox.ts";
import { Sandbox } from "../sandbox.ts";
import { isRehearsable } from "./access.ts";
import { probeSandbox } from "./probe.ts";

let rig: Rig;
beforeEach(async () => {
  rig = await Rig.make({ files: { "a.txt": "a\n", ".env": "TOKEN=hunter2\n", "app/.env.local": "KEY=hunter2\n" } });
});
afterEach(() => rig.dispose());

const asCode = async (command, more = {}) => (await rig.run(command, { effects: CODE, ...more })).result;

async function listening(address) {
  const server = createServer((socket) => socket.end("reached")).listen(address);
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address();
}
const connect = (to) => `node -e 'net.connect(${JSON.stringify(to)}).pipe(process.stdout)'`;

function isRunning(marker) {
  return readdirSync("/proc").some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${marker}\0`;
    } catch {
      return false;
    }
  });
}

describe("what an action can reach", () => {
  it("gives an action that was judged read-only a read-only workspace, and says so", async () => {
    const { result, held } = await rig.run("echo b > a.txt", { effects: rig.job("ls").effects });
    expect(result.notes).toEqual([expect.stringContaining("judged read-only")]);
    expect([held, rig.read("a.txt")]).toEqual([undefined, "a\n"]);
  });

  it("lets no write out of the workspace", async () => {
    const result = await asCode(`echo x > ../beside; echo x > ~/note; echo x > /usr/holdpoint-test`);
    expect(result.notes).toEqual([expect.stringContaining("outside the workspace")]);
    expect([join(rig.root, "beside"), join(rig.home, "note"), "/usr/holdpoint-test"].filter(existsSync)).toEqual([]);
  });

  it("says so when a write to the home folder is dropped", async () => {
    expect((await rig.run("echo x > ~/note")).result.notes).toEqual([expect.stringContaining("outside the workspace")]);
  });

  it("hides secret files, the home folder, the state folder and the executor's variables", async () => {
    putFiles(rig.home, { ".ssh/id_ed25519": "hunter2", ".cargo/credentials.toml": "hunter2", ".cargo/bin/x": "" });
    putFiles(rig.state, { keys: "hunter2" });
    const files = `.env app/.env.local ~/.ssh/id_ed25519 ~/.cargo/credentials.toml ${rig.state}/keys`;
    const result = await asCode(`env; cat /proc/1/environ ${files}`);
    expect(result.stdout).toContain("PATH=");
    expect(result.stdout).not.toMatch(/hunter2|from-the-executor/);
    expect(result.notes[0]).toContain("hides .env, app/.env.local");
  });

  it("finds a secret that appeared after the last action", async () => {
    await asCode("sleep 0.05");
    await asCode("true");
    putFiles(rig.workspace, { "app/.env": "hunter2" });
    expect(await asCode("cat app/.env")).toMatchObject({ exitCode: 1, stdout: "" });
  });

  it("shows a secret or a file of the machine's to the action that was granted it, and only that one", async () => {
    putFiles(rig.home, { "notes.txt": "notes\n", "other.txt": "other\n" });
    const { effects } = rig.job("cat .env ~/notes.txt");
    const { result } = await rig.run("cat .env app/.env.local ~/notes.txt ~/other.txt", { effects });
    expect(result.stdout).toBe("TOKEN=hunter2\nnotes\n");
  });

  it("reaches neither a port nor a socket file of the machine's, even where it uses the network", async () => {
    const { port } = await listening({ port: 0, host: "127.0.0.1" });
    const tcp = connect({ port, host: "127.0.0.1" });
    const result = await asCode(`${tcp}; ${connect(await listening(join(rig.root, "service.sock")))}`);
    expect(result.stdout).toBe("");
    expect(result.notes[0]).toContain("a loopback of its own");
    expect((await asCode(tcp, { effects: [{ ...CODE[0], network: true }] })).stdout).toBe("");
  });

  it("is not timed while a person is asked about its connection", async () => {
    const { port } = await listening({ port: 0, host: "127.0.0.1" });
    const status = (state) => ({ id: "held", state, execute: false });
    const decider = {
      propose: async () => status("pending"),
      status: () => new Promise((resolve) => setTimeout(resolve, 5000, status("approved"))),
      report: async () => {},
    };
    const network = { ...rig.job("true").network, decider, localServices: [port] };
    const result = await asCode(connect({ port, host: "127.0.0.1" }), { network, limits: { ...LIMITS, seconds: 4 } });
    expect(result).toMatchObject({ exitCode: 0, stdout: "reached" });
  });

  it("follows no link out of the workspace in a file action", async () => {
    putFiles(rig.home, { target: "kept" });
    const write = rig.job({ kind: "file", op: "write", path: "out", content: "changed" });
    const read = rig.job({ kind: "file", op: "read", path: "in" });
    symlinkSync(join(rig.home, "target"), rig.path("out"));
    symlinkSync(".env", rig.path("in"));
    expect((await rig.sandbox.run(write)).held).toBeUndefined();
    expect((await rig.sandbox.run(read)).result).toMatchObject({ exitCode: 1, stdout: "" });
    expect(readFileSync(join(rig.home, "target"), "utf8")).toBe("kept");
  });

  it.each([
    ["python3 cleanup.py", true],
    ["./unknown --all", true],
    ["rm -rf src", true],
    ["cat a.txt", false],
    ["cat .env > copy", false],
    ["echo A=1 >> .env; ./run", false],
    ["cp ~/notes.txt .", false],
    ["git push origin topic", false],
  ])("may rehearse `%s` before approval: %s", (command, expected) => {
    expect(isRehearsable(rig.job(command).effects, isSecretPath)).toBe(expected);
  });
});

describe("real work", () => {
  it("has toolchains under home, a loopback, /dev/stderr and long commands", async () => {
    putFiles(rig.home, { ".local/bin/tool": "#!/bin/sh\ncat ~/.local/lib/data", ".local/lib/data": "tool\n" });
    chmodSync(join(rig.home, ".local/bin/tool"), 0o755);
    const serve = `node -e 'net.createServer(s => s.end("own")).listen(8123, () => net.connect(8123).pipe(process.stdout)); setTimeout(process.exit, 150)'`;
    const result = await asCode(`tool; echo e > /dev/stderr; ${serve} # ${"x".repeat(200_000)}`);
    expect(result).toEqual({ exitCode: 0, stdout: "tool\nown", stderr: "e\n" });
  });

  it("keeps /tmp and caches from one action to the next, for that agent alone", async () => {
    await asCode("echo 1 > /tmp/note; echo 2 > ~/.cache/note");
    expect((await asCode("cat /tmp/note ~/.cache/note")).stdout).toBe("1\n2\n");
    expect((await asCode("cat /tmp/note ~/.cache/note", { owner: "other" })).stdout).toBe("");
  });

  it("runs every file operation, whatever the name", async () => {
    const path = "-new dir/it's $(here).txt";
    await rig.run({ kind: "file", op: "write", path, content: "\0é\r\n" });
    await rig.run({ kind: "file", op: "chmod", path, mode: "600" });
    await rig.run({ kind: "file", op: "move", path, to: "to/b.txt" });
    await rig.run({ kind: "file", op: "delete", path: "a.txt" });
    expect((await rig.run({ kind: "file", op: "read", path: "to/b.txt" })).result.stdout).toBe("\0é\r\n");
    expect([path, "a.txt"].filter((name) => existsSync(rig.path(name)))).toEqual([]);
  });

  it("commits in a linked worktree, and never commits a hidden file's absence", async () => {
    commitAll(rig.workspace);
    const workspace = join(rig.root, "linked");
    execFileSync("git", ["worktree", "add", "-q", "-b", "topic", workspace], { cwd: rig.workspace });
    writeFileSync(join(workspace, "a.txt"), "b\n");
    const { result, held } = await rig.run("git add -A && git commit -qm Linked", { workspace });
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    expect(held.effects.map(({ kind }) => kind)).toEqual(["git.write"]);
    const shown = execFileSync("git", ["show", "--name-only", "--format=%an", "topic"], { cwd: rig.workspace });
    expect(String(shown)).toBe("Sandboxed\n\na.txt\n");
  });
});

describe("limits", () => {
  it.each([
    ["time", { seconds: 0.2 }, "sleep 30"],
    ["memory", { memoryBytes: 2 ** 26 }, "node -e 'b = Buffer.alloc(2e8, 1); setTimeout(() => {}, 30000)'"],
    ["processes", { processes: 10 }, "for i in {1..20}; do sleep 30 & done; wait"],
    ["output", { outputBytes: 2 ** 21 }, "head -c 50M /dev/zero"],
    ["disk", { diskBytes: 2 ** 20 }, "for i in 1 2 3; do head -c 900K /dev/zero > big$i; done"],
  ])("ends a run at its %s limit, and applies nothing", async (name, limit, command) => {
    const ran = await rig.run(`echo b > a.txt; ${command}`, { effects: CODE, limits: { ...LIMITS, ...limit } });
    expect(ran.limit).toBe(name);
    expect(ran.result.notes[0]).toContain(`execution.max_${name}`);
    expect(ran.result.exitCode).not.toBe(0);
    expect(ran.result.stdout.length).toBeLessThanOrEqual(2 ** 20);
    expect(rig.read("a.txt")).toBe("a\n");
  });

  it("streams output, and ends the whole tree when cancelled", async () => {
    const marker = `30.${process.pid}`;
    const controller = new AbortController();
    let streamed = "";
    const onOutput = (_stream, text) => (streamed += text);
    const running = asCode(`(setsid sleep ${marker} &); echo begun; sleep 30`, { signal: controller.signal, onOutput });
    await expect.poll(() => streamed === "begun\n" && isRunning(marker), { timeout: 30_000 }).toBe(true);
    controller.abort();
    expect((await running).exitCode).toBe(137);
    await expect.poll(() => isRunning(marker), { timeout: 10_000 }).toBe(false);
  });

  it("redacts a secret that is printed in pieces", async () => {
    const credentials = { ...NO_CREDENTIALS, variables: { TOKEN: "s3cret-value" } };
    const pieces = [];
    const more = { credentials, secrets: ["s3cret-value"], onOutput: (_stream, text) => pieces.push(text) };
    const result = await asCode('printf "<${TOKEN:0:5}"; sleep 0.05; printf "${TOKEN:5}>s3"', more);
    expect([result.stdout, pieces.join("")]).toEqual(["<[redacted]>s3", "<[redacted]>s3"]);
  });
});

describe("without a sandbox", () => {
  it("refuses and says why, unless the operator has chosen that", async () => {
    const support = await probeSandbox(undefined, rig.state);
    const sandbox = new Sandbox({ folder: rig.state, support, cipher: undefined, env: {}, isSecretPath });
    await expect(sandbox.run(rig.job("ls"))).rejects.toThrow(/not installed.*sandbox: none/);
    await sandbox.runUncontained(rig.job("echo b > a.txt"));
    expect(rig.read("a.txt")).toBe("b\n");
  });

  it("tells a bubblewrap without overlays from one that does not work", async () => {
    const old = `#!/bin/sh\ncase "$*" in *--overlay*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac\nexec ${BWRAP} "$@"`;
    writeFileSync(join(rig.root, "old"), old, { mode: 0o755 });
    expect((await probeSandbox(join(rig.root, "absent"), rig.state)).usable).toBe(false);
    expect(await probeSandbox(join(rig.root, "old"), rig.state)).toMatchObject({
      features: { overlay: false },
      problem: expect.stringContaining("0.11"),
    });
  });
});
