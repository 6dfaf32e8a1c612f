import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { addHttpAgent } from "./support/approvers.ts";
import { descendantsOf, survivors } from "./support/processes.ts";
import { shell } from "./support/raw-agent.ts";
import { SmallDisk, withoutSmallDisk } from "./support/small-disk.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

describe.skipIf(withoutSmallDisk)("the state folder's disk", () => {
  let stack: Stack;
  let disk: SmallDisk;
  beforeAll(() => {
    stack = new Stack({ files: { "src/a.ts": "a\n" } });
    disk = new SmallDisk(stack.stateDir, 40);
  });
  afterAll(async () => {
    await stack.process?.stop("SIGKILL");
    disk.unmount();
    await stack.dispose();
  });

  test("that is too small is named, with the amounts, and a few hundred MiB are enough", async () => {
    const { code, stderr } = await stack.cli("up", "--port", "0");
    expect([code, stderr]).toEqual([1, expect.stringContaining("40 MiB are free, and Holdpoint needs 64")]);
    disk.leave(400);
    await stack.up();
  });

  test("is not filled by an action that is larger than the free space: only that action fails", async () => {
    const agent = await stack.addAgent("greedy");
    await agent.run("big", "head -c 1G /dev/zero > big.bin");
    const { result } = await agent.reaches("big", "failed");
    expect(result.notes.join()).toMatch(/the disk has [\d.]+ MiB free, and 256 MiB must stay free/);
    expect(disk.freeBytes).toBeGreaterThan(350 * 2 ** 20);
    await agent.run("small", "echo small > small.txt");
    await agent.reaches("small", "succeeded");
  });

  test("that fills has work refused, in those words, until there is room again", async () => {
    const [agent, overNats] = [await addHttpAgent(stack, "builder"), await stack.addAgent("raw")];
    await agent.hold("waiting", "rm -rf src && echo ran >> count.txt");
    // Proposals are under way as it fills, so that every store meets the full disk in mid-write.
    const allowed = [];
    const busily = async (name: string) => {
      for (let count = 0; ; count++) {
        const { id, error } = await agent.propose(`${name}${count}`, `echo ${"x".repeat(5000)}`);
        if (error) return error.message;
        allowed.push(id);
      }
    };
    const refusals = Promise.all(["a", "b", "c"].map(busily));
    await expect.poll(() => allowed.length, PATIENTLY).toBeGreaterThan(20);
    disk.leave(0);
    const full = expect.stringMatching(/is full: \d MiB are free, and Holdpoint needs 64/);
    expect(await refusals).toEqual([full, full, full]);
    expect((await overNats.propose({ action: shell("ls") })).error).toEqual({ code: "unavailable", message: full });
    process.kill(stack.serverPid("temporal"), "SIGKILL");
    const doctor = await stack.cli("doctor");
    expect([doctor.code, doctor.stdout]).toEqual([1, full]);
    expect(doctor.stdout).not.toContain("Running at");

    disk.leave(400);
    await expect.poll(async () => (await stack.http(undefined, "GET", "/readyz")).status, PATIENTLY).toBe(200);
    await stack.cli("approve", "waiting");
    expect((await agent.settled("waiting")).state).toBe("succeeded");
    expect(stack.read("count.txt")).toBe("ran\n");
    const recorded = async () => (await stack.sql("SELECT proposal_id FROM decisions")).map((row) => row.proposal_id);
    await expect.poll(recorded, PATIENTLY).toEqual(expect.arrayContaining(allowed));
    expect((await stack.cli("audit", "verify")).code).toBe(0);
  });

  test("that is full takes an emergency stop, and does not keep `up` from ending, or from starting with nothing lost", async () => {
    const pids = descendantsOf(stack.process.child.pid).map(({ pid }) => pid);
    await expect.poll(() => existsSync(join(stack.stateDir, "reserve")), PATIENTLY).toBe(true);
    disk.leave(0);
    expect((await stack.cli("stop", "--reason", "No room")).code).toBe(0);
    expect((await stack.process.stop()).code).toBe(0);
    await expect.poll(() => survivors(pids), PATIENTLY).toEqual([]);
    disk.leave(400);
    await stack.up();
    expect(stack.urls.stops).toMatchObject([{ reason: "No room" }]);
    expect(stack.urls.stops[0].also).toBeUndefined();
    expect((await stack.cli("audit", "verify")).code).toBe(0);
  });
});
