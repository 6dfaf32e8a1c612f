import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { join as quoteAll } from "shlex";
import { describe, expect, onTestFinished, test } from "vitest";
import { hooked } from "./support/hooked.ts";
import { processesWith } from "./support/processes.ts";
import { PATIENTLY } from "./support/stack.ts";

const SECRET = { ".env": "PORT=3000\nAPI_TOKEN=tok-58c1d2e7f0\n" };

describe("confined code feels no sandbox", () => {
  test("input, both outputs, bytes, the environment and the exit code pass, and no file is left", async () => {
    const script = `process.stdin.pipe(process.stdout); console.error(process.env.FLAVOUR, process.env.HOLDPOINT_CONFINED); process.exitCode = 7`;
    const { begin, workspace } = hooked({ files: { ...SECRET, "t.js": script }, env: { FLAVOUR: "plum" } });
    const child = begin("Bash", { command: "node t.js" }).start({ stdio: "pipe" });
    const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, n) => (n * 7) % 256));
    child.stdin.end(bytes);
    const [out, error, [code]] = await Promise.all([child.stdout.toArray(), text(child.stderr), once(child, "exit")]);
    expect([Buffer.concat(out).equals(bytes), error, code]).toEqual([true, "plum 1\n", 7]);
    expect(readdirSync(workspace)).toEqual([".env", "t.js"]);
  });

  test("output is streamed, and a signal reaches the command, which may tidy up", async () => {
    const script = `process.on("SIGTERM", () => { console.log("tidied"); process.exit(9) }); console.log("ready"); setTimeout(() => {}, 30000)`;
    const { begin } = hooked({ files: { ...SECRET, "t.js": script } });
    const child = begin("Bash", { command: "exec node t.js" }).start();
    expect(String(await once(child.stdout, "data"))).toBe("ready\n");
    child.kill("SIGTERM");
    expect(await Promise.all([text(child.stdout), once(child, "exit")])).toEqual(["tidied\n", [9, null]]);
  });

  test("it gets a terminal where the host gives one, with secrets still hidden", async () => {
    const script = `process.loadEnvFile(); console.log(process.stdin.isTTY, process.stdout.isTTY, process.env.API_TOKEN); process.exit(5)`;
    const { begin, options } = hooked({ files: { ...SECRET, "t.js": script } });
    const { argv } = begin("Bash", { command: "node t.js" });
    const child = spawn("script", ["-qefc", quoteAll(argv), "/dev/null"], {
      ...options,
      env: { ...options.env, NO_COLOR: "1" },
    });
    const [shown, [code]] = await Promise.all([text(child.stdout), once(child, "exit")]);
    expect([shown.trim(), code]).toEqual(["true true [hidden:API_TOKEN]", 5]);
  });

  test("a process in the background outlives its call, keeps its id, and its later output is masked", async () => {
    const script = `process.loadEnvFile(); process.on("SIGUSR2", () => { console.log("late", process.env.API_TOKEN); process.exit() });
      require("fs").writeFileSync("pid", "" + process.pid); setTimeout(() => {}, 30000)`;
    const { begin, path, read, home } = hooked({ files: { ...SECRET, "t.js": script } });
    const output = openSync(path("~/output"), "a");
    await once(begin("Bash", { command: "node t.js &" }).start({ stdio: ["ignore", output, output] }), "exit");
    closeSync(output);
    await expect.poll(() => Number(read("pid")), PATIENTLY).toBeGreaterThan(10);
    process.kill(Number(read("pid")), "SIGUSR2");
    await expect.poll(() => read("~/output"), PATIENTLY).toBe("late [hidden:API_TOKEN]\n");
    await expect.poll(() => processesWith("--relay", `HOME=${home}`), PATIENTLY).toEqual([]);
  });
});

test("a background process whose output is redirected keeps none of the host's streams open", async () => {
  const { shell, read } = hooked({ files: { "t.js": "setTimeout(() => {}, 120000)" } });
  await shell("node t.js > /dev/null 2>&1 & echo $! > pid");
  expect(process.kill(Number(read("pid")))).toBe(true);
});

test("a commit runs its hook, confined", async () => {
  const { shell, path } = hooked({ files: { a: "a" }, isRepository: true });
  writeFileSync(path(".git/hooks/pre-commit"), '#!/bin/sh\necho "hook $HOLDPOINT_CONFINED"\n', { mode: 0o755 });
  expect(await shell("git commit -q --allow-empty -m Next")).toMatchObject({ code: 0, stderr: "hook 1\n" });
});

describe("what it cannot reach", () => {
  test("another program's socket, until a person allows it, though it can use its own", async () => {
    const script = `const net = require("net"), [, , path] = process.argv;
      const use = () => net.connect(path).on("data", (data) => { console.log("" + data); process.exit() });
      path === "own.sock" ? net.createServer((socket) => socket.end("own")).listen(path, use) : use()`;
    const { shell, cli, path } = hooked({ files: { "t.js": script } });
    const server = createServer((socket) => socket.end("daemon")).listen(path("~/daemon.sock"));
    onTestFinished(() => void server.close());
    await once(server, "listening");
    expect((await shell("node t.js own.sock")).stdout).toBe("own\n");
    expect(await shell("node t.js ../daemon.sock")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`allow --folder ${path("~/daemon.sock")}`),
    });
    cli("allow", "--folder", "../daemon.sock");
    expect((await shell("node t.js ../daemon.sock")).stdout).toBe("daemon\n");
  });

  test("a folder or a command is allowed in one step, for this project, and taken away again", async () => {
    const { shell, cli, read, path } = hooked({
      files: { "t.js": 'require("fs").writeFileSync(process.argv[2], "x")' },
      home: { "data/a": "a" },
    });
    expect((await shell("node t.js ../data/b")).stderr).toContain(`holdpoint allow --folder ${path("~/data")}`);
    cli("allow", "--folder", "../data");
    cli("allow", "--command", "node t.js ../free");
    for (const target of ["data/b", "free", "freer"]) await shell(`node t.js ../${target}`);
    expect(["~/data/b", "~/free", "~/freer"].map(read)).toEqual(["x", "x", false]);
    expect(cli("allow", "--remove", "1").stdout).toBe("1  `node t.js ../free` to run outside the sandbox\n");
    expect((await shell("node t.js ../data/c")).code).toBe(1);
    expect(cli("allow", "--folder", "..").status).toBe(2);
  });

  test("Holdpoint's state, a registry's token, and the system calls that lead out", async () => {
    const script = `import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
print(os.listdir(os.path.expanduser("~/.local/state/holdpoint")), open(os.path.expanduser("~/.npmrc")).read().split())
print(libc.kill(-1, 0), libc.ioctl(0, 0x5412, b"x"), os.strerror(ctypes.get_errno()))`;
    const home = { ".npmrc": "registry=https://npm.example.com/\n//npm.example.com/:_authToken=reg-7a7b01c2d3\n" };
    const { shell } = hooked({ files: { "t.py": script }, home });
    expect((await shell("python3 t.py")).stdout).toBe(
      "[] ['registry=https://npm.example.com/']\n-1 -1 Operation not permitted\n",
    );
  });

  test("a script that needs Docker asks, since it cannot be split, and a command that is understood is not confined", async () => {
    const { begin, shell } = hooked({
      files: { "package.json": '{"scripts":{"up":"docker compose up -d && node t.js"}}' },
    });
    expect(begin("Bash", { command: "npm run up" })).toMatchObject({
      decision: "ask",
      reason: expect.stringContaining("would run outside the sandbox"),
    });
    expect((await shell('echo "[$HOLDPOINT_CONFINED]"')).stdout).toBe("[]\n");
  });
});

test("where no sandbox can start, install and doctor say so, and the other layers stay", async () => {
  const { installed, shell, cli, read } = hooked({
    files: { ...SECRET, a: "a", "t.js": 'require("fs").rmSync("a")' },
    env: { HOLDPOINT_BWRAP: "/bin/false" },
  });
  expect(installed.stdout).toMatch(
    /Keep is on.*\n.*Contain is off. bubblewrap cannot start.*\n.*Gate is off.*\n.*Masking is on/,
  );
  expect(cli("doctor").stdout).toMatch(/claude-code layers.*Contain is off/);
  expect((await shell("node t.js; grep -r API_ .")).stdout).toBe("./.env:API_TOKEN=[hidden:API_TOKEN]\n");
  cli("undo");
  expect(read("a")).toBe("a");
});

test("a key that a command makes and then prints is hidden too", async () => {
  const script = 'require("fs").writeFileSync(".env", "APP_KEY=made-31f9c0d4"); console.log("made-31f9c0d4")';
  expect((await hooked({ files: { "t.js": script } }).shell("node t.js")).stdout).toBe("[hidden:APP_KEY]\n");
});

test("a key stays hidden when its file has been renamed", async () => {
  const { shell } = hooked({ files: { ...SECRET, "t.js": 'require("fs").renameSync(".env", "old.txt")' } });
  await shell("node t.js");
  expect((await shell("grep API_ old.txt")).stdout).toBe("API_TOKEN=[hidden:API_TOKEN]\n");
});

test("a project's hook settings cannot be changed or moved aside, and its other files for agents can", async () => {
  const script = `const fs = require("fs");
    for (const act of [() => fs.writeFileSync(".claude/settings.json", ""), () => fs.renameSync(".claude", "x"), () => fs.writeFileSync(".claude/commands/a.md", "new")])
      try { act(); console.log("done") } catch ({ code }) { console.log(code) }`;
  const { shell } = hooked({
    files: { ".claude/settings.json": "{}", ".claude/commands/a.md": "old", "t.js": script },
  });
  expect((await shell("node t.js")).stdout).toBe("EROFS\nEBUSY\ndone\n");
});

test("git's settings are read-only, with a note whose advice works", async () => {
  const script = 'require("child_process").spawnSync("git", ["config", "user.name", "Changed"], { stdio: "inherit" })';
  const { shell, cli, read, path } = hooked({ files: { "t.js": script }, isRepository: true });
  expect((await shell("node t.js")).stderr).toContain(`allow --folder ${path(".git/config")}`);
  expect(read(".git/config")).not.toContain("Changed");
  cli("allow", "--folder", ".git/config");
  expect((await shell("node t.js")).stderr).toBe("");
  expect(read(".git/config")).toContain("Changed");
});
