import { randomBytes } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { CODE, Rig } from "../../../../test/support/sandbox.ts";
import { MEBIBYTE, SmallDisk, withoutSmallDisk } from "../../../../test/support/small-disk.ts";

const [FLOOR, ROOM] = [256, 24];
const WHY = /the disk has [\d.]+ MiB free, and 256 MiB must stay free/;

describe.skipIf(withoutSmallDisk)("on a disk with little room above the floor", () => {
  let disk: SmallDisk;
  let rig: Rig;
  beforeAll(async () => {
    disk = new SmallDisk(realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-disk-"))), 512);
    rig = await Rig.make({ root: disk.folder });
  });
  beforeEach(() => disk.leave(FLOOR + ROOM));
  afterAll(async () => {
    await rig.sandbox.close();
    disk.unmount();
    rmSync(disk.folder, { recursive: true });
  });

  const run = (command: string, more = {}) => rig.run(command, { effects: CODE, ...more });
  const free = () => disk.freeBytes / MEBIBYTE;
  /** Many files, each within the kernel's limit. Together they would fill the disk. */
  const flood = (folder: string) => `for i in {1..99}; do head -c 4M /dev/zero > ${folder}/f$i; sleep 0.02; done`;

  it.each([
    "head -c 500M /dev/zero > big",
    "head -c 500M /dev/zero > /tmp/big; true",
    "fallocate -l 500M big",
    "fallocate -l 270M /tmp/big",
    "head -c 500M /dev/zero >> /tmp/big",
    "for i in 1 2 3; do fallocate -l 20M ~/.cache/f$i; done",
    flood("."),
    `mkdir /tmp/shut; cd /tmp/shut; chmod 300 .; setsid -w bash -c '${flood(".")}'`,
    "exec 7>a 8>b; rm a b; head -c 20M /dev/zero >&7; head -c 20M /dev/zero >&8; sleep 30",
    // It fits on its overlay, but not in the change store too.
    "head -c 16M /dev/urandom > big",
  ])("fails, says why and leaves nothing: %s", async (command) => {
    const { limit, result } = await run(command);
    expect([limit, result.exitCode === 0, readdirSync(rig.workspace)]).toEqual(["disk", false, []]);
    expect(result.notes.join()).toMatch(WHY);
    expect(result.stderr).not.toContain("No space left");
    expect(free()).toBeGreaterThan(FLOOR + ROOM - 1);
  });

  it("ends each run that floods, and none that does not", async () => {
    const started = [];
    const patient = (owner: string, write: string) =>
      run(`${write}; echo started; until [ -e /tmp/go ]; do sleep 0.05; done`, {
        owner,
        onOutput: () => started.push(owner),
      });
    const innocent = [patient("first", ":"), patient("third", "head -c 2M /dev/urandom > modest")];
    await expect.poll(() => started.length, { timeout: 30_000 }).toBe(2);
    const floods = await Promise.all([run(flood("/tmp"), { owner: "first" }), run(flood("."), { owner: "second" })]);
    for (const owner of started) writeFileSync(join(rig.sandbox.privateTmp(owner, rig.workspace), "go"), "");
    expect(floods.map(({ limit }) => limit)).toEqual(["disk", "disk"]);
    expect((await Promise.all(innocent)).map(({ result }) => result.exitCode)).toEqual([0, 0]);
    expect(readdirSync(rig.workspace)).toEqual(["modest"]);
  });

  it("keeps what earlier actions left in /tmp, and leaves no part of a new folder", async () => {
    await run("echo kept > /tmp/earlier; echo one > /tmp/log; sleep 0.05");
    const command = `mv /tmp/earlier /tmp/moved; echo two >> /tmp/log; mkdir -p /tmp/clone/empty; ${flood("/tmp/clone")}`;
    expect((await run(command)).limit).toBe("disk");
    expect((await run("cat /tmp/moved /tmp/log; test ! -e /tmp/clone")).result).toMatchObject({
      exitCode: 0,
      stdout: "kept\none\ntwo\n",
    });
  });

  it("leaves /tmp alone where the workspace was the cause", async () => {
    expect((await run(`head -c 2M /dev/zero > /tmp/spared; ${flood(".")}`)).limit).toBe("disk");
    expect((await run("rm /tmp/spared")).result.exitCode).toBe(0);
  });

  it("does not fail an action for what it prints", async () => {
    const { limit, result } = await run("echo hi > ok.txt; echo 'handles EFBIG: file too large' >&2");
    expect([limit, result.exitCode, existsSync(rig.path("ok.txt"))]).toEqual([undefined, 0, true]);
    rmSync(rig.path("ok.txt"));
  });

  it("neither applies nor undoes what no longer fits, and undoes it once it does", async () => {
    const held = await rig.rehearse("head -c 8M /dev/urandom > late", { effects: CODE });
    disk.leave(FLOOR + 4);
    await expect(rig.apply(held)).rejects.toThrow(
      /Nothing was applied.* needs at least 8 MiB, but the disk has 260 MiB/,
    );
    expect([existsSync(rig.path("late")), free() > FLOOR + 11]).toEqual([false, true]);

    writeFileSync(rig.path("old"), Buffer.alloc(8 * MEBIBYTE));
    const { id } = await run("rm old");
    disk.leave(FLOOR + 4);
    await expect(rig.sandbox.changes.undo(id)).rejects.toThrow(WHY);
    disk.leave(FLOOR + ROOM);
    await rig.sandbox.changes.undo(id);
    rmSync(rig.path("old"));
  });

  it("deletes nothing whose undo data does not fit, and makes no copy that does not", async () => {
    writeFileSync(rig.path("precious"), randomBytes(8 * MEBIBYTE));
    onTestFinished(() => rmSync(rig.path("precious")));
    disk.leave(FLOOR + 4);
    expect((await run("rm precious")).dropped).toMatch(WHY);
    const copying = await Rig.make({ root: disk.folder, overlay: false });
    await expect(copying.run("touch more")).rejects.toThrow(/Copying the workspace/);
    expect([existsSync(rig.path("precious")), free() > FLOOR + 3]).toEqual([true, true]);
  });

  it("lets a small change through down to half the floor, and then only reading", async () => {
    disk.leave(200);
    expect((await run("echo one > small")).result.exitCode).toBe(0);
    expect((await run("head -c 3M /dev/zero > /tmp/more")).limit).toBe("disk");
    disk.leave(100);
    expect((await run("echo two > small")).limit).toBe("disk");
    expect((await rig.run("cat small")).result).toMatchObject({ exitCode: 0, stdout: "one\n" });
  });
});
