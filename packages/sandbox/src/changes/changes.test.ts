import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { BWRAP, CODE, commitAll, putFiles, Rig, snapshot } from "../../../../test/support/sandbox.ts";
import { chunksOf } from "./change.ts";

const FILES = { "a.txt": "one\ntwo\n", "src/b.ts": "b\n", "src/c.ts": "c\n", ".gitignore": "dist/\n*.db\n" };
const code = { effects: CODE };

async function repository(options = {}) {
  const rig = await Rig.make({ files: FILES, ...options });
  onTestFinished(() => rig.dispose());
  commitAll(rig.workspace);
  return rig;
}

describe.each([true, false])("measuring, with overlays: %s", (overlay) => {
  it("reports each kind of change, and leaves the workspace alone", async () => {
    const rig = await repository({ overlay });
    putFiles(rig.workspace, { "draft.md": "draft\n" });
    const before = snapshot(rig.workspace, { times: true });
    const { held, id } = await rig.rehearse(
      "sed -i s/two/2/ a.txt; rm draft.md src/c.ts; mv src/b.ts b.ts; chmod 755 .gitignore; ln -s a.txt link; mkdir dist; touch dist/{1..60}.js",
      code,
    );
    expect(held.impact.summary).toBe(
      "Deletes 2 files, 1 of them not in git; changes 1 file; renames 1 file; creates 1 file; changes the mode of 1 file; touches 60 ignored build files",
    );
    expect(held.list.files).toMatchObject([
      { path: "draft.md", change: "deleted", unrestorable: true },
      { path: "src/c.ts", change: "deleted" },
      { path: "a.txt", diff: "@@ -1,2 +1,2 @@\n one\n-two\n+2\n" },
      { path: ".gitignore", modes: ["644", "755"] },
      { path: "b.ts", from: "src/b.ts" },
      { path: "link", target: "a.txt" },
    ]);
    expect(held.effects.filter(({ traits }) => traits?.includes("build-output"))).toMatchObject([{ count: 60 }]);
    await rig.sandbox.changes.discard(id);
    expect(snapshot(rig.workspace, { times: true })).toEqual(before);
  });

  it("equals running directly, and undo restores the original", async () => {
    const path = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/a", "n", "n/a", "$'\\xff x'");
    const operation = fc.oneof(
      ...["echo new >", "echo more >>", ": >", "rm -rf", "mkdir -p", "touch", "chmod 750", "chmod u+x"].map((verb) =>
        path.map((to) => `${verb} ${to}`),
      ),
      ...["mv -T", "cp -RT", "ln -sfT"].map((verb) =>
        fc.tuple(path, path).map(([from, to]) => `${verb} ${from} ${to}`),
      ),
      path.map((to) => `rm -rf ${to}; mkdir ${to}`),
    );
    const files = { a: "a", b: "b", "d/a": "da", "d/e/a": "dea", "d/e/z": "z" };
    const property = fc.asyncProperty(
      fc.array(operation, { minLength: 3, maxLength: 14, size: "max" }),
      async (steps) => {
        const rig = await Rig.make({ files, overlay });
        try {
          const script = steps.map((step) => guarded(step)).join("\n");
          const direct = join(rig.root, "direct");
          putFiles(direct, files);
          execFileSync("bash", ["-c", `${script}\ntrue`], { cwd: direct, stdio: "ignore" });
          const original = snapshot(rig.workspace, { times: true });
          const ran = await rig.run(script, code);
          expect(snapshot(rig.workspace)).toEqual(snapshot(direct));
          if (ran.held) await rig.sandbox.changes.undo(ran.id);
          expect(snapshot(rig.workspace, { times: true })).toEqual(original);
        } finally {
          await rig.dispose();
        }
      },
    );
    await fc.assert(property, { seed: 11, numRuns: Number(process.env.PROPERTY_RUNS ?? (overlay ? 40 : 15)) });
  });
});

/** `mv` falls back on copying where an overlay cannot rename, so moves that a rename would refuse are left out. */
function guarded(step) {
  const [, from, to] = /^mv -T (\$'.*?'|\S+) (.+)$/.exec(step) ?? [];
  if (!from) return step;
  // Not `realpath`, which never ends on a link that leads into itself.
  const isInside = `$(cd -P "$(dirname ${to})" && pwd)/ == "$(cd -P ${from} && pwd)"/*`;
  return `[[ -e ${to} || ${isInside} ]] && [[ -d ${from} ]] || ${step}`;
}

describe("what counts", () => {
  it("tells git's bookkeeping from its hooks, its config and its history", async () => {
    const rig = await repository();
    const seen = async (command, more?) =>
      (await rig.rehearse(command, more)).held.effects.map(
        ({ kind, target }) => `${kind} ${target.replace(rig.workspace, "")}`,
      );
    expect(await seen("git commit -q --allow-empty -m x && git switch -qc topic --track work")).toContain("git.write ");
    expect(await seen("git commit -q --allow-empty -m x", code)).toEqual(["git.write "]);
    expect((await seen("echo x > .git/hooks/pre-commit", code)).join()).toContain("/.git/hooks/pre-commit");
    expect((await seen("git config core.pager x", code)).join()).toContain("/.git/config");
    expect(await seen("rm -r .git/objects/??", code)).toEqual(["git.discard "]);
  });

  it("takes neither ignored data nor newly ignored source for build output", async () => {
    const rig = await repository();
    putFiles(rig.workspace, { "shop.db": "orders" });
    const { held } = await rig.rehearse("echo '*' > .gitignore; rm shop.db; echo x > new.ts", code);
    expect(held.impact).toMatchObject({ deleted: 1, created: 1, unrestorable: 1, buildOutput: 0 });
  });

  it("renames a folder with git, which an overlay cannot do", async () => {
    const rig = await repository();
    const { result, held } = await rig.run("git mv src lib");
    expect([result.exitCode, held.impact.renamed, rig.read("lib/b.ts")]).toEqual([0, 2, "b\n"]);
  });

  it("applies no set-user-id bit, and stores nothing readable", async () => {
    const rig = await repository();
    await rig.run("echo telltale > tool; chmod 4755 tool", code);
    await rig.sandbox.close();
    expect(statSync(rig.path("tool")).mode & 0o7777).toBe(0o755);
    const stored = readdirSync(rig.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    expect(stored.length).toBeGreaterThan(1);
    for (const { parentPath, name } of stored)
      expect(readFileSync(join(parentPath, name), "latin1")).not.toMatch(/telltale|workspace/);
  });
});

describe("applying", () => {
  it.each([
    ["an edit", (rig) => writeFileSync(rig.path("a.txt"), "mine"), "a.txt"],
    ["a new file in a folder that goes", (rig) => writeFileSync(rig.path("src/new.ts"), "mine"), "src/new.ts"],
    [
      "a link in place of a folder",
      (rig) => {
        renameSync(rig.path("src"), join(rig.root, "outside"));
        symlinkSync("../outside", rig.path("src"));
      },
      "src",
    ],
  ])("applies nothing after %s", async (_name, meddle, named) => {
    const rig = await repository();
    const ran = await rig.rehearse("echo x > a.txt; echo x > z.txt; rm -r src", code);
    meddle(rig);
    const before = snapshot(rig.workspace);
    await expect(rig.apply(ran)).rejects.toThrow(`Nothing was applied, because ${named}`);
    expect(snapshot(rig.workspace)).toEqual(before);
  });

  it("applies nothing over an edit made while the action ran", async () => {
    const rig = await repository();
    const onOutput = () => writeFileSync(rig.path("a.txt"), "mine");
    const { result } = await rig.run(
      "echo x >> a.txt; echo now; until [ -e src/go ]; do sleep 0.02; ls src | grep -q go && break; done",
      {
        ...code,
        onOutput: () => [onOutput(), writeFileSync(rig.path("src/go"), "")],
      },
    );
    expect([result.exitCode, rig.read("a.txt")]).toEqual([1, "mine"]);
  });

  it("applies only the change set that was judged, and only once", async () => {
    const rig = await repository();
    const ran = await rig.rehearse("echo x >> a.txt", code);
    await expect(rig.sandbox.changes.apply(ran.id, "another")).rejects.toThrow("Nothing was applied");
    await rig.apply(ran);
    await expect(rig.apply(ran)).rejects.toThrow("Nothing was applied");
  });

  it("rolls back when it cannot go on", async () => {
    const rig = await repository();
    const before = snapshot(rig.workspace);
    const ran = await rig.rehearse("echo x > a.txt; rm -r src; echo last > z.txt", code);
    const { shelves, contents } = rig.sandbox.changes.store;
    const chunk = contents.pathOf(chunksOf(shelves.read("held", ran.id).changes).at(-1));
    writeFileSync(chunk, readFileSync(chunk).subarray(0, -1));
    await expect(rig.apply(ran)).rejects.toThrow("is as it was");
    expect(snapshot(rig.workspace)).toEqual(before);
  });

  it("merges concurrent actions on different files, and loses no update to one file", async () => {
    const rig = await repository();
    const all = (command) => Promise.all([1, 2, 3, 4].map((n) => rig.rehearse(command(n), code)));
    await Promise.all((await all((n) => `mkdir -p out; echo ${n} > out/${n}`)).map((ran) => rig.apply(ran)));
    expect(readdirSync(rig.path("out"))).toEqual(["1", "2", "3", "4"]);
    const outcomes = await Promise.allSettled((await all(() => "echo x >> a.txt")).map((ran) => rig.apply(ran)));
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    expect(rig.read("a.txt")).toBe("one\ntwo\nx\n");
  });
});

describe("undo", () => {
  it("refuses to overwrite a later edit", async () => {
    const rig = await repository();
    const { id } = await rig.run("echo x > a.txt; rm src/b.ts", code);
    writeFileSync(rig.path("a.txt"), "mine");
    await expect(rig.sandbox.changes.undo(id)).rejects.toThrow("later edits to a.txt");
    expect(existsSync(rig.path("src/b.ts"))).toBe(false);
  });

  it("takes back a commit after `git status` has refreshed the index", async () => {
    const rig = await repository();
    const git = (...args) => execFileSync("git", args, { cwd: rig.workspace, encoding: "utf8" });
    const { id } = await rig.run("echo x > a.txt && git commit -qam Second");
    git("status");
    await rig.sandbox.changes.undo(id);
    expect([git("log", "--format=%s"), git("status", "--short")]).toEqual(["Start\n", ""]);
  });

  it("keeps within its size and age, and says beforehand what is too large", async () => {
    const rig = await repository();
    const { changes } = rig.sandbox;
    expect((await rig.run("rm a.txt", { undoBytes: 2 })).held.impact.summary).toBe(
      "Deletes 1 file; is too large to undo",
    );
    await rig.run("rm src/b.ts");
    const newest = await rig.run("rm src/c.ts");
    await changes.store.prune({ bytes: 700, seconds: 60 });
    expect(changes.store.shelves.list("applied")).toEqual([newest.id]);
    await changes.store.prune({ bytes: 700, seconds: -1 });
    await expect(changes.undo(newest.id)).rejects.toThrow("no undo data");
  });
});

describe("in another process", () => {
  const folder = mkdtempSync(join(tmpdir(), "holdpoint-child-"));
  const outfile = join(folder, "child.mjs");
  chmodSync(folder, 0o755);
  const banner = { js: "import { createRequire as need } from 'node:module'; const require = need(import.meta.url);" };
  buildSync({
    entryPoints: ["test/support/sandbox-child.ts"],
    outfile,
    banner,
    bundle: true,
    platform: "node",
    format: "esm",
    define: { __filename: JSON.stringify(outfile) },
  });
  // Another user may not be able to read the checkout, so the cipher's addon goes beside the bundle.
  for (const part of ["package.json", `prebuilds/${process.platform}-${process.arch}`]) {
    cpSync(join("node_modules/sodium-native", part), join(folder, part), { recursive: true });
  }
  afterAll(() => rmSync(folder, { recursive: true }));

  it("finishes at the next start an apply that was killed half-way", async () => {
    const rig = await repository();
    const before = snapshot(rig.workspace);
    const { id, held } = await rig.rehearse(
      "rm -r src; mkdir many; for i in {1000..2999}; do echo $i > many/$i; done",
      code,
    );
    const child = spawn(process.execPath, [outfile, "apply", rig.root, id, held.digest], { stdio: "inherit" });
    // Spinning, since a timer could sleep through the whole of it.
    for (const giveUp = Date.now() + 30_000; !existsSync(rig.path("many/1010")) && Date.now() < giveUp; );
    child.kill("SIGKILL");
    await once(child, "exit");
    expect(readdirSync(rig.path("many")).length).toBeLessThan(2000);
    expect(await rig.sandbox.changes.recover()).toEqual([{ id, finished: "apply", skipped: [] }]);
    expect([readdirSync(rig.path("many")).length, rig.read("many/2999")]).toEqual([2000, "2999\n"]);
    await rig.sandbox.changes.undo(id);
    expect(snapshot(rig.workspace)).toEqual(before);
  });

  const NOBODY = 65534;
  it.each(process.getuid() === 0 ? [0, NOBODY] : [process.getuid()])("does real work as user %i", (uid) => {
    const env = { PATH: "/usr/bin:/bin", HOME: folder, HOLDPOINT_BWRAP: BWRAP };
    const user = uid === NOBODY ? { uid, gid: uid } : {};
    expect(JSON.parse(execFileSync(process.execPath, [outfile], { cwd: folder, env, ...user }))).toMatchObject({
      uid,
      test: { exitCode: 0, stdout: expect.stringContaining("passed") },
      secret: { exitCode: 1, stdout: "" },
      modes: "Deletes 1 file; creates 1 file",
      restored: true,
      commit: ["filesystem.write", "git.write"],
      log: "Sandboxed More\n",
    });
  });
});
