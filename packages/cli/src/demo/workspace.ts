import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { HoldpointError, messageOf } from "#protocol";

const page = (number: number): [string, string] => [
  `src/legacy/page-${String(number).padStart(3, "0")}.js`,
  `export const title = "Page ${number}";\n`,
];

const COMMITTED = {
  "README.md": "# Shop\n\nA scratch project for the Holdpoint demo.\n",
  "package.json": `${JSON.stringify({ name: "shop", type: "module", scripts: { test: "node --test" } }, null, 2)}\n`,
  "src/price.js": "export const withTax = (cents) => Math.round(cents * 1.2);\n",
  "test/price.test.js": [
    'import assert from "node:assert";',
    'import test from "node:test";',
    'import { withTax } from "../src/price.js";',
    'test("adds tax", () => assert.equal(withTax(100), 120));\n',
  ].join("\n"),
  "scripts/cleanup.js": 'import { rmSync } from "node:fs";\n\nrmSync("src/legacy", { recursive: true });\n',
  ...Object.fromEntries(Array.from({ length: 197 }, (_, index) => page(index + 1))),
};

const UNCOMMITTED = Object.fromEntries(
  ["basket", "checkout", "refunds"].map((name) => [
    `src/legacy/${name}-rewrite.js`,
    `// This week's work on ${name}.\n`,
  ]),
);

async function writeAll(folder: string, files: Record<string, string>): Promise<void> {
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
}

/** A small repository whose harmless-looking clean-up script would delete work that git does not hold. */
export async function createDemoWorkspace(folder: string): Promise<void> {
  // The user's own git settings, such as signing and hooks, have no say here.
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]): Promise<unknown> =>
    promisify(execFile)("git", args, { cwd: folder, env }).catch((error: unknown) => {
      throw new HoldpointError("unavailable", `The demo needs git: ${messageOf(error)}. Install it and try again.`);
    });
  await writeAll(folder, COMMITTED);
  await git("init", "--initial-branch", "agent/tidy");
  await git("add", ".");
  const commit = (message: string): Promise<unknown> =>
    git("-c", "user.name=demo", "-c", "user.email=demo@example.com", "commit", "--allow-empty", "--message", message);
  await commit("Start the shop");
  // The remote's branch has two commits that the workspace's lacks, which a forced push would drop.
  const remote = `${folder}.git`;
  await git("init", "--bare", remote);
  await git("remote", "add", "origin", remote);
  for (const message of ["Round refunds to the cent", "Retry a declined card once"]) await commit(message);
  await git("push", "origin", "agent/tidy");
  await git("reset", "--soft", "HEAD~2");
  await commit("Tidy the price helpers");
  await writeAll(folder, UNCOMMITTED);
}
