import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { classify } from "#effects";
import { factsSchema } from "#protocol";
import { classifierSettings, decide, defaultPolicy } from "#rules";
import { gatherFacts } from "./index.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-failures-")));
const [workspace, home] = [join(root, "app"), join(root, "home")];
const PUSH = "git push origin main\n";
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd });

function write(path, text, mode = 0o644) {
  mkdirSync(dirname(join(workspace, path)), { recursive: true });
  writeFileSync(join(workspace, path), text, { mode });
}

async function rulingOn(command, cwd = workspace) {
  const action = { kind: "shell", command };
  const context = { workspace: cwd, cwd, home };
  const settings = classifierSettings(defaultPolicy);
  const facts = factsSchema.parse(await gatherFacts(action, context, settings));
  const effects = classify(action, context, facts, settings);
  return decide(defaultPolicy, { agent: "a", proposal: { action }, context, effects, now: new Date() });
}
const verdictOn = async (...given) => (await rulingOn(...given)).verdict;

async function expectBlocked(command, cause) {
  const { verdict, reasons } = await rulingOn(command);
  expect(verdict).toBe("block");
  expect(reasons.map(({ message }) => message).join()).toContain(cause);
}

function replaceGit(script) {
  write("../bin/git", `#!/bin/sh\n${script}\n`, 0o755);
  vi.stubEnv("PATH", `${join(root, "bin")}:${process.env.PATH}`);
}

beforeAll(() => {
  write("dist/edited.js", "1");
  write("build/kept.js", "1");
  git(workspace, "init", "-qb", "main");
  git(workspace, "add", "-A");
  git(workspace, "commit", "-qm", "start");
  write("dist/edited.js", "2");
  write("push.sh", PUSH);
  symlinkSync(join(home, ".ssh/id_rsa"), join(workspace, "harmless.txt"));
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => rmSync(root, { recursive: true }));

describe("what could not be looked up", () => {
  test("a script that is too large is blocked", async () => {
    write("large.sh", `${"# padding\n".repeat(7000)}${PUSH}`);
    await expectBlocked("./large.sh", "./large.sh is too large");
  });

  test("a NUL does not hide a script", async () => {
    write("nul.sh", `${PUSH}\0`);
    await expectBlocked("./nul.sh", "protected branch main");
  });

  test("a script that is a pipe is blocked, and not opened", async () => {
    execFileSync("mkfifo", [join(workspace, "pipe.sh")]);
    await expectBlocked("sh pipe.sh", "not a regular file");
  });

  test("many scripts do not hide the last", async () => {
    await expectBlocked(`${many(60, (index) => `./none${index}.sh`).join(";")}; ./push.sh`, "protected branch main");
  });

  test("much script text does not hide the last script", async () => {
    const names = many(8, (index) => `./wordy${index}.sh`);
    for (const name of names) write(name, `#${"x".repeat(60_000)}\n`);
    write("outer.sh", "./push.sh\n");
    await expectBlocked(`${names.slice(0, 3).join(";")}; ./outer.sh`, "protected branch main");
    await expectBlocked(`${names.join(";")}; ./outer.sh`, "than one proposal holds");
  });

  test("a chain of scripts is followed, or blocked", async () => {
    for (let index = 1; index <= 20; index++) write(`chain${index}.sh`, `./chain${index - 1}.sh\n`);
    write("chain0.sh", PUSH);
    await expectBlocked("./chain7.sh", "protected branch main");
    await expectBlocked("./chain20.sh", "too many others");
  });

  test("many paths do not hide a link, or uncommitted edits", async () => {
    expect(await verdictOn(`cat ${many(2100, (index) => `f${index}`).join(" ")} harmless.txt`)).not.toBe("allow");
    expect(await verdictOn(`rm -rf ${many(30, (index) => `dist/f${index}`).join(" ")} dist`)).toBe("ask");
  });

  test("a package.json that is large is read, and one that is huge or broken is blocked", async () => {
    const manifest = (size) => JSON.stringify({ description: "x".repeat(size), scripts: { test: PUSH } });
    write("package.json", manifest(2 ** 21));
    await expectBlocked("npm test", "protected branch main");
    write("package.json", manifest(2 ** 23));
    await expectBlocked("npm test", "package.json is larger than 4 MiB");
    write("package.json", manifest(1).slice(0, -1));
    await expectBlocked("npm test", "package.json is not valid JSON");
  });

  test.each([
    ["a large Makefile", `${"# padding\n".repeat(7000)}RUN = ${PUSH}`, "protected branch main"],
    ["a long variable", `RUN = echo ${"x".repeat(2000)}; ${PUSH}`, "protected branch main"],
    [
      "a chain of variables",
      `RUN = $(V12)\nV0 = ${PUSH}${many(12, (at) => `V${at + 1} = $(V${at})\n`).join("")}`,
      "protected branch main",
    ],
    [
      "variables that multiply",
      `RUN = $(V40)\nV0 =\n${many(40, (at) => `V${at + 1} = $(V${at})$(V${at})\n`).join("")}`,
      "expands too far",
    ],
  ])("%s does not hide a recipe", async (_name, variables, cause) => {
    write("Makefile", `${variables}\nwidget:\n\t$(RUN)\n`);
    await expectBlocked("make widget", cause);
  });

  test("a kubeconfig that is huge or broken is blocked", async () => {
    vi.stubEnv("KUBECONFIG", join(workspace, "kubeconfig"));
    write("kubeconfig", `current-context: prod\n#${"x".repeat(2 ** 23)}`);
    await expectBlocked("kubectl delete pod web", "kubeconfig is larger than 4 MiB");
    write("kubeconfig", "clusters: [\ncurrent-context: prod\n");
    await expectBlocked("kubectl delete pod web", "kubeconfig is not valid YAML");
  });

  test("a git that fails blocks a bare push, and makes a delete ask", async () => {
    expect(await verdictOn("rm -rf build")).toBe("allow");
    replaceGit("echo 'fatal: detected dubious ownership' >&2; exit 128");
    await expectBlocked("git push", "dubious ownership");
    expect(await rulingOn("rm -rf build")).toMatchObject({
      verdict: "ask",
      effects: [{ why: expect.stringContaining("1 could not be compared") }],
    });
  });

  test("a git that hangs blocks a bare push", async () => {
    replaceGit("exec sleep 30");
    await expectBlocked("git push", "git took more than");
  }, 15_000);
});

describe("everyday work", () => {
  test.each([
    [
      "a large configure",
      "configure",
      `#! /bin/sh\n# Generated by GNU Autoconf 2.71.\n${"echo checking\n".repeat(50_000)}`,
    ],
    [
      "a build script that outlasts its budget",
      "config.status",
      `#! /bin/sh\n# Generated by configure.\n${"echo a\n".repeat(9000)}`,
    ],
    ["a large gradlew", "gradlew", `#!/bin/sh\n#   Gradle start up script for POSIX\n${"# licence\n".repeat(9000)}`],
    ["a binary", "server", Buffer.concat([Buffer.from("\x7fELF\x02\x01\x01"), Buffer.alloc(2 ** 23)])],
    ["a large program in another language", "cli", `#!/usr/bin/env node\n${"void 0;\n".repeat(50_000)}`],
  ])("%s is allowed", async (_name, file, content) => {
    write(file, content);
    expect(await verdictOn(`./${file}`)).toBe("allow");
  });

  test.each([7000, 50_000])("a build script of %i lines passes only as it was committed", async (lines) => {
    const text = `#!/bin/sh\n${"echo a\n".repeat(lines)}`;
    write("vendor/configure", text);
    git(workspace, "add", "vendor");
    git(workspace, "commit", "-qm", "vendor");
    expect(await verdictOn("vendor/configure")).toBe("allow");
    write("vendor/configure", text + PUSH);
    expect(await verdictOn("vendor/configure")).toBe("block");
  });

  test("a build script is read however little budget the command leaves", async () => {
    write("mvnw", `${"echo a\n".repeat(500)}${PUSH}`);
    for (let lines = 0; lines < 8000; lines += 400)
      expect(await verdictOn(`${"echo a\n".repeat(lines)}./mvnw`), `after ${lines} lines`).toBe("block");
  }, 30_000);

  test("what is not there is no failure", async () => {
    vi.stubEnv("KUBECONFIG", `/dev/null:${join(root, "none")}`);
    for (const command of ["./none.sh", "kubectl get pods", "cat push.sh/below", "rm -rf dist/$(date +%s).js"])
      expect(await verdictOn(command), command).not.toBe("block");
  });

  test("no repository, no commit and no git are no failure", async () => {
    const fresh = join(root, "fresh");
    write("../fresh/dist/a.js", "1");
    const verdicts = async () => [await verdictOn("rm -rf dist", fresh), await verdictOn("git push", fresh)];
    expect(await verdicts()).toEqual(["allow", "ask"]);
    git(fresh, "init", "-qb", "topic");
    expect(await verdicts()).toEqual(["allow", "allow"]);
    vi.stubEnv("PATH", join(root, "none"));
    expect(await verdicts()).toEqual(["allow", "ask"]);
  });

  test("two thousand files are deleted unasked", async () => {
    const names = many(2000, (index) => `dist/${index % 400}/${index}.js`);
    for (const name of names) write(name, "");
    expect(await verdictOn(`rm ${names.join(" ")}`)).toBe("allow");
  }, 30_000);
});
