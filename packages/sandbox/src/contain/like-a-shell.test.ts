import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { CODE, commitAll, putFiles, Rig } from "../../../../test/support/sandbox.ts";
import { carryRegistries } from "../gate/registries.ts";

const KEY = "k7Qz91xLm42PwTy8Rb";

let rig: Rig;

beforeAll(async () => {
  rig = await Rig.make({ files: { "a.txt": "a\n", "tests/.env": `BASIC=basic\nAPI_KEY=${KEY}\n` } });
  commitAll(rig.workspace);
  putFiles(rig.workspace, { ".env": "PASSWORD=hunter2\n" });
});
afterAll(() => rig.dispose());

const asCode = async (command: string, more = {}) => (await rig.run(command, { effects: CODE, ...more })).result;
const git = (...args: string[]) => execFileSync("git", args, { cwd: rig.workspace, encoding: "utf8" });

describe("background processes", () => {
  it("are named when they are ended, without secrets, and whatever ends the shell", async () => {
    const result = await asCode("sleep 300 & (exec -a 'serve s3cr3t-v4lue' sleep 301) & exec false", {
      secrets: ["s3cr3t-v4lue"],
    });
    expect(result.exitCode).toBe(1);
    expect(result.notes[0]).toContain(
      "2 background processes were ended with the command: sleep 300; serve [redacted] 301.",
    );
    expect((await asCode("sleep 0.05 & wait; exit 3")).notes).toBeUndefined();
  });

  it("are named without a sandbox too, where input also arrives", async () => {
    const { result } = await rig.sandbox.runUncontained(rig.job("sleep 302 & cat", { input: Buffer.from("in") }));
    expect(result).toMatchObject({ stdout: "in", notes: [expect.stringContaining("command: sleep 302.")] });
  });
});

describe("secret files", () => {
  it("shows those that git tracks to any command, and masks their secrets", async () => {
    const { stdout } = await asCode("cat tests/.env; git status --short");
    expect(stdout).toBe("BASIC=basic\nAPI_KEY=[redacted]\n");
  });

  it("lists an untracked one in git's status, and never commits it", async () => {
    expect((await rig.run("git status --short")).result.stdout).toBe("?? .env\n");
    const { result } = await rig.run("echo b > b.txt && git add -A && git commit -qm More");
    expect(result).toMatchObject({ exitCode: 0, notes: [expect.stringContaining("cannot add or remove .env")] });
    expect(git("ls-files")).toBe("a.txt\nb.txt\ntests/.env\n");
  });

  it("does not show one whose name alone was put in the index", async () => {
    await asCode("git update-index --add --cacheinfo 100644,$(git hash-object -w a.txt),.env");
    expect(git("ls-files", ".env")).toBe(".env\n");
    expect(await asCode("wc -c < .env")).toMatchObject({ exitCode: 1, stdout: "" });
    git("add", ".env");
    expect((await asCode("wc -c < .env")).stdout).toBe("17\n");
  });
});

it("keeps an agent's downloads, over the machine's own and without changing those", async () => {
  putFiles(rig.home, { "go/pkg/mod/x/old": "old\n", "go/pkg/mod/x/gone": "" });
  await asCode("cd ~/go/pkg/mod/x; mkdir v1; echo 1 > v1/f; chmod 555 v1; echo crate > ~/.cargo/registry/c");
  await asCode("cd ~/go/pkg/mod/x; echo 2 > new; rm gone");
  const look = "cd ~/go/pkg/mod/x; ls; cat old v1/f new ~/.cargo/registry/c";
  expect((await asCode(look)).stdout).toBe("new\nold\nv1\nold\n1\n2\ncrate\n");
  expect((await asCode(look, { owner: "other" })).stdout).toBe("gone\nold\nold\n");
  expect(readdirSync(join(rig.home, "go/pkg/mod/x"))).toEqual(["gone", "old"]);
  expect(existsSync(join(rig.home, ".cargo"))).toBe(false);
});

it("carries registries over with a placeholder for each credential, and nothing else", async () => {
  const base64 = (text) => Buffer.from(text).toString("base64");
  putFiles(rig.home, {
    ".npmrc": `registry=https://npm.test/\n//npm.test/:_authToken=\${NPM_TOKEN}\n//b.test/x/:_auth="${base64("me:SECRET-b")}"\n_auth=SECRET\nproxy=http://me:SECRET@proxy.test\n`,
    ".config/pip/pip.conf":
      "[global]\nindex-url = https://me:SECRET%2Fpip@pip.test/simple\nproxy = http://me:SECRET@proxy.test\nextra-index-url =\n  https://SECRET-more@more.test/simple\n",
    ".cargo/config.toml":
      '[registries]\nour-own = { index = "sparse+https://cargo.test/i/" }\n[source.crates-io]\nreplace-with = "our-own"\n[env]\nKEY = "SECRET"\n',
    ".cargo/credentials.toml": '[registry]\ntoken = "SECRET"\n[registries.our-own]\ntoken = "Bearer SECRET-cargo"\n',
    ".config/go/env": "GOPROXY=https://go.test,direct\nGOPRIVATE=corp.test\n",
    ".netrc": "machine go.test\n  login me\n  password SECRET-go\nmachine bank.test login me password SECRET\n",
  });
  const { brokered } = carryRegistries(rig.home, { NPM_TOKEN: "SECRET-npm", UV_INDEX: "https://u:SECRET-uv@uv.test" });
  expect(Object.fromEntries(brokered.map(({ hosts, value }) => [hosts, value]))).toEqual({
    "npm.test": "SECRET-npm",
    "b.test": "SECRET-b",
    "pip.test": "SECRET/pip",
    "more.test": "SECRET-more",
    "uv.test": "SECRET-uv",
    "cargo.test": "Bearer SECRET-cargo",
    "go.test": "SECRET-go",
  });
  const { stdout } = await asCode("cd; cat .npmrc .config/pip/pip.conf .cargo/c*.toml .netrc; env");
  expect(stdout).not.toMatch(new RegExp(`SECRET|${base64("me:SECRET")}|proxy.test|bank.test`));
  for (const line of [
    "registry=https://npm.test/",
    "index-url = https://me:holdpoint_placeholder_",
    'registries.our-own.index = "sparse+https://cargo.test/i/"',
    'source.crates-io.replace-with = "our-own"',
    "CARGO_REGISTRIES_OUR_OWN_TOKEN=holdpoint_placeholder_",
    "GOPROXY=https://go.test,direct",
    "machine go.test login me password holdpoint_placeholder_",
  ])
    expect(stdout).toContain(line);
});

it("shows no credential from the machine's own registry settings, or from a registry's path", async () => {
  const folder = join(rig.root, "xdg");
  putFiles(folder, { "pip/pip.conf": "[global]\ntimeout = 7\nindex-url = https://me:SECRET-all@all.test/simple\n" });
  putFiles(rig.home, { ".pip/pip.conf": `[global]\nindex-url = https://path.test/Zq81LmT4vW7xR2nB/team/simple\n` });
  const { stdout } = await asCode(`cat ${folder}/pip/pip.conf ~/.pip/pip.conf`, { readable: [folder] });
  expect(stdout).toMatch(/timeout = 7\nindex-url = https:\/\/me:holdpoint_placeholder_\w+@all.test/);
  expect(stdout).toContain("https://path.test/[redacted]/team/simple");
});
