import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launch } from "./support/processes.ts";
import { Stack } from "./support/stack.ts";

const scratch = mkdtempSync(join(tmpdir(), "holdpoint-install-"));
const repository = join(scratch, "repository");

async function npm(cwd: string, ...args: string[]) {
  // Behind a mirror with its own authority, npm would otherwise retry each request for over a minute.
  const env = { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS };
  const command = ["npm", ...args, "--prefer-offline", "--no-audit"];
  const { code, stdout, stderr } = await launch(command, { cwd, env }).finished;
  expect(code, stderr).toBe(0);
  return stdout;
}

// Packing may build, so it happens in a copy: other tests are running this checkout's build.
beforeAll(() => {
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    encoding: "utf8",
  });
  for (const file of listed.split("\0").filter(existsSync)) cpSync(file, join(repository, file));
  const git = (...args: string[]) => execFileSync("git", args, { cwd: repository, stdio: "ignore" });
  git("init");
  git("add", ".");
  git(
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "commit.gpgsign=false",
    "commit",
    "-m",
    "copy",
  );
  symlinkSync(resolve("node_modules"), join(repository, "node_modules"));
  // The install from git runs the same `prepare` with no build to begin with.
  cpSync("dist", join(repository, "dist"), { recursive: true });
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const sources = {
  "npm pack": async () =>
    join(scratch, (await npm(repository, "pack", "--pack-destination", scratch)).trim().split("\n").at(-1)),
  // npm installs every development dependency and builds for this one, which takes minutes: see `npm run test:install`.
  ...(process.env.INSTALL_FROM_GIT && { "a git URL": async () => `git+file://${repository}` }),
};

test.each(Object.keys(sources))("installed from %s, `up` and `run` work", { timeout: 400_000 }, async (source) => {
  // The second install finds the dependencies in place, and nothing of Holdpoint itself.
  const project = join(scratch, "project");
  for (const path of [
    "node_modules/holdpoint",
    "node_modules/.bin/holdpoint",
    "node_modules/.package-lock.json",
    "package-lock.json",
  ]) {
    rmSync(join(project, path), { recursive: true, force: true });
  }
  mkdirSync(project, { recursive: true });
  writeFileSync(join(project, "package.json"), "{}");
  await npm(project, "install", await sources[source]());

  const stack = await Stack.start({ command: [join(project, "node_modules/.bin/holdpoint")], files: { "a.txt": "" } });
  try {
    expect(await stack.cli("run", "--", "ls")).toEqual({ code: 0, stdout: "a.txt\n", stderr: "" });
    expect((await stack.cli("audit", "verify")).code).toBe(0);
    expect(existsSync(join(project, "node_modules/holdpoint/dist/schemas/proposal.json"))).toBe(true);
  } finally {
    await stack.dispose();
  }
});
