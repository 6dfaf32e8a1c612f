import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { classify, defaultClassifierSettings } from "#effects";
import { CODE, putFiles, snapshot } from "../../../../test/support/sandbox.ts";
import { History } from "./history.ts";
import { closeCall, openCall } from "./kept-call.ts";
import { takeBack } from "./taking-back.ts";

function project(files: Record<string, string>, limits = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-keep-")));
  onTestFinished(() => {
    execFileSync("chmod", ["-R", "u+rwX", root]);
    rmSync(root, { recursive: true });
  });
  const [workspace, state] = [join(root, "project"), join(root, "state")];
  putFiles(workspace, files);
  let count = 0;
  async function call(act: string | (() => void)) {
    const effects =
      typeof act === "string"
        ? classify({ kind: "shell", command: act }, { workspace, cwd: workspace }, {}, defaultClassifierSettings)
        : CODE;
    const own = { id: `call-${count++}`, agent: "test", session: "s", summary: "", host: process.pid };
    const opened = await openCall(state, { ...own, workspace, effects, folders: [], limits });
    if (typeof act === "string") spawnSync("bash", ["-c", act], { cwd: workspace });
    else act();
    return { ...opened, aftermath: await closeCall(state, opened) };
  }
  async function undo(pick = (history: History) => history.ofSession("s")) {
    const history = await History.open(state, workspace);
    const deeds = pick(history);
    return takeBack(
      history,
      deeds,
      deeds.flatMap(({ sets }) => sets),
    );
  }
  const storeBytes = () =>
    Number.parseInt(execFileSync("du", ["-sk", join(state, "changes")], { encoding: "utf8" }), 10) * 1024;
  return { workspace, call, undo, storeBytes, read: (name) => readFileSync(join(workspace, name), "utf8") };
}

/** Text that does not compress to nothing. */
const noise = (seed: string, lines: number) =>
  Array.from({ length: lines }, (_, n) => createHash("sha256").update(`${seed} ${n}`).digest("hex")).join("\n");

describe("random file commands, and then undo, give back the same tree", () => {
  const path = fc.constantFrom(
    "a",
    "b",
    "d",
    "d/a",
    "d/e",
    "d/e/f",
    "new",
    "new/x",
    "link",
    "link/a",
    "'é x'",
    "$'\\xff'",
  );
  const one = (...forms: string[]) =>
    fc.tuple(fc.constantFrom(...forms), path).map(([form, a]) => form.replaceAll("@", () => a));
  const two = (...forms: string[]) => fc.tuple(fc.constantFrom(...forms), path, path).map((words) => words.join(" "));
  const command = fc.oneof(
    one(
      "echo $RANDOM > @",
      "echo x >> @",
      "rm -rf @",
      "mkdir -p @",
      "chmod 750 @",
      "chmod 500 @",
      "sed -i.bak s/./z/ @",
      "gzip -f @",
      "rm -rf @; mkdir @",
      "rm -rf @/*",
    ),
    two("mv", "cp -r", "cp -a", "ln -sfn", "mv -T"),
  );

  test.each(["linux", "freebsd"])(
    "with the file calls of %s",
    async (platform) => {
      vi.spyOn(process, "platform", "get").mockReturnValue(platform);
      onTestFinished(() => void vi.restoreAllMocks());
      const property = fc.asyncProperty(fc.array(command, { minLength: 2, maxLength: 7 }), async (commands) => {
        const { workspace, call, undo } = project({ a: "a", b: "b", "d/a": "da", "d/e/f": "def" });
        execFileSync("ln", ["-s", "d", join(workspace, "link")]);
        const before = snapshot(workspace);
        for (const line of commands) await call(line);
        const after = snapshot(workspace);
        const { id, left } = await undo();
        expect([left, snapshot(workspace)]).toEqual([[], before]);
        if (id) await undo((history) => [history.find(id)]);
        expect(snapshot(workspace)).toEqual(after);
      });
      await fc.assert(property, {
        examples: [[["mv link link/a", "echo x > d/a"]]],
        seed: Number(process.env.KEEP_SEED ?? 23),
        numRuns: Number(process.env.KEEP_RUNS ?? 20),
      });
    },
    600_000,
  );
});

test("a folder is passed over on evidence, never for its name", async () => {
  const cache = "Signature: 8a477f597d28d172789f06886806bc55";
  const rebuildable = ["web/node_modules/a", "venv/lib/python3.12/site-packages/a", "target/a"];
  const own = ["node_modules/a", "out/a", "venv/lib/mine.py", "lib/a", ".cache/a", "__pycache__/a", "posing/a"];
  const evidence = {
    "web/yarn.lock": "",
    "venv/pyvenv.cfg": "",
    "target/CACHEDIR.TAG": cache,
    "posing/CACHEDIR.TAG": "",
  };
  const { workspace, call, undo } = project({
    ...evidence,
    ...Object.fromEntries([...rebuildable, ...own].map((name) => [name, "x"])),
  });
  await call(() => {
    for (const name of [...rebuildable, ...own]) rmSync(join(workspace, name));
  });
  expect((await undo()).restored.sort()).toEqual(own.sort());
});

test("what is destroyed as its folder becomes a cache is restored, and so is a named file in one", async () => {
  const { workspace, call, undo, read } = project({
    "env/mine.py": "mine",
    "yarn.lock": "",
    "node_modules/x/index.js": "patched",
  });
  await call(() => {
    rmSync(join(workspace, "env"), { recursive: true });
    putFiles(workspace, { "env/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55" });
  });
  await call("echo x > node_modules/x/index.js");
  await call("rm yarn.lock");
  await undo();
  expect([read("env/mine.py"), read("node_modules/x/index.js")]).toEqual(["mine", "patched"]);
});

test("where a workspace is too large, its heaviest part is left out and the rest is saved", async () => {
  const heavy = Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`data/raw/${n}`, noise(`${n}`, 1000)]));
  const { workspace, call, undo, read } = project(
    { ...heavy, "data/notes": "notes", "src/a": "a" },
    { bytes: 2 ** 20 },
  );
  expect(await call("rm data/notes data/raw/1")).toMatchObject({
    unsaved: [join(workspace, "data/raw")],
    wouldLose: undefined,
  });
  expect((await undo()).restored.sort()).toEqual(["data/notes", "data/raw/1"]);
  expect(read("data/raw/1")).toBe(heavy["data/raw/1"]);
  expect((await call("rm -r data")).wouldLose).toBe(join(workspace, "data/raw"));
});

test("edits of a large file cost little each, and the store keeps to its cap", async () => {
  const lines = noise("start", 8000).split("\n");
  const { workspace, call, undo, storeBytes, read } = project({ big: lines.join("\n") }, { bytes: 8 * 2 ** 20 });
  const write = (text) => call(() => writeFileSync(join(workspace, "big"), text));
  await write(lines.join("\n"));
  const start = storeBytes();
  for (let edit = 0; edit < 20; edit++) await write(lines.toSpliced(edit * 300, 0, "inserted").join("\n"));
  expect((storeBytes() - start) / 20).toBeLessThan(40 * 1024);
  for (let round = 0; round < 30; round++) await write(noise(`${round}`, 8000));
  expect(storeBytes()).toBeLessThan(10 * 2 ** 20);
  await undo((history) => [history.last(workspace)]);
  expect(read("big")).toBe(noise("28", 8000));
}, 60_000);

test("the loss of data or secrets is reported at once, and that of one plain file is not", async () => {
  const { call } = project({ pid: "1", "app.sqlite": "rows", ".env": "A=1" });
  const damage = [];
  for (const line of ["rm pid", ": > app.sqlite", "echo B=2 > .env"]) damage.push((await call(line)).aftermath.damage);
  expect(damage).toEqual([undefined, "deleted or overwrote app.sqlite", "deleted or overwrote .env"]);
});

test("a repository that the agent made stays whole once the person has committed to it", async () => {
  const { workspace, call, undo } = project({ a: "a" });
  const git = (line) => execFileSync("sh", ["-c", line], { cwd: workspace, encoding: "utf8" });
  const commit = "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m";
  await call(() => git(`git init -q && git add . && ${commit} First`));
  git(`${commit} Second`);
  expect((await undo()).left).not.toEqual([]);
  expect(git("git fsck 2>&1; git log --format=%s")).toBe("Second\nFirst\n");
});

test("a copy or an archive that may land on what is too large to save is noticed, and a move of it is not undone in silence", async () => {
  const { workspace, call, undo } = project(
    { "d/v.bin": "v".repeat(200_000), "d/k": "k", "e/v.bin": "", "f/k": "" },
    { bytes: 2 ** 20 },
  );
  const large = join(workspace, "d/v.bin");
  const lines = [
    "false && cp -r e/. d/",
    "false && cp e/v.bin d",
    "false && tar xf x.tar -C d",
    "false && cp -r f/. d/",
    "false && cp d/v.bin f",
  ];
  const losses = [];
  for (const line of lines) losses.push((await call(line)).wouldLose);
  expect(losses).toEqual([large, large, large, undefined, undefined]);
  await call("mv d moved");
  expect((await undo()).left).toEqual([{ path: "moved/v.bin", why: "not saved" }]);
});
