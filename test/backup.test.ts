import {
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { addHttpAgent } from "./support/approvers.ts";
import { PATIENTLY } from "./support/stack.ts";
import { run, stateRig } from "./support/state-rig.ts";

describe("a backup", () => {
  const { stack, operator, stops, lastAlert, resume } = stateRig();
  const [backup, checkpoints] = ["backup.tgz", "checkpoints.jsonl"].map((name) => join(stack.root, name));
  let [builder, leaked] = [];
  afterAll(() => stack.dispose());

  test("is made at rest, for its owner alone, and nowhere that agents work", async () => {
    await stack.up();
    [builder, leaked] = [await addHttpAgent(stack, "builder"), await addHttpAgent(stack, "leaked")];
    await run(builder, "edit", "echo new > notes.txt");
    await builder.hold("waiting", "rm -rf src && echo ran >> count.txt");
    expect((await stack.cli("backup", backup)).stderr).toContain("Stop `holdpoint up`");
    await stack.process.stop();

    writeFileSync(stack.path(".git"), "gitdir: elsewhere");
    expect((await stack.cli("backup", "backup.tgz")).stderr).toContain(
      "where an agent or a commit would get every key",
    );
    rmSync(stack.path(".git"));
    renameSync(join(stack.stateDir, "nats"), join(stack.root, "elsewhere"));
    symlinkSync(join(stack.root, "elsewhere"), join(stack.stateDir, "nats"));
    expect(await stack.cli("backup", backup)).toMatchObject({ code: 0, stderr: "" });
    expect(statSync(backup).mode & 0o777).toBe(0o600);
    expect((await stack.cli("backup", backup)).stderr).toContain("is there already");

    // Life goes on, and nothing is stopped by a backup.
    await stack.up();
    await stack.cli("approve", "waiting");
    expect((await builder.settled("waiting")).state).toBe("succeeded");
    await stack.sql("SELECT 1");
    writeFileSync(checkpoints, (await stack.cli("audit", "checkpoint")).stdout);
    // The crash comes before these events reach ClickHouse.
    await run(builder, "later", "echo later >> count.txt");
    await operator("DELETE", "/v1/agents/leaked");
    await operator("POST", "/v1/stops", { agent: "cli" });
    await stack.kill();
  });

  test("that is cut short changes nothing", async () => {
    const short = join(stack.root, "short.tgz");
    writeFileSync(short, readFileSync(backup).subarray(0, -100));
    expect(await stack.cli("restore", short)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Nothing was changed"),
    });
    expect(readdirSync(stack.stateDir).filter((name) => /^(restor|replaced)/.test(name))).toEqual([]);
  });

  test("that is restored beside the newer record forgets nothing that has run, been stopped or revoked", async () => {
    rmSync(join(stack.stateDir, "secrets.json"));
    const { keptRecord, replaced } = await stack.json("restore", backup);
    expect([keptRecord, existsSync(join(replaced, "nats"))]).toEqual([true, true]);
    await stack.up();
    expect(await stops()).toEqual(["cli", "everything"]);
    await resume();

    expect(await operator("GET", "/v1/requests")).toEqual([]);
    expect((await stack.cli("approve", "waiting")).code).toBe(1);
    expect((await run(builder, "later", "echo later >> count.txt")).state).toBe("succeeded");
    expect(stack.read("count.txt")).toBe("ran\nlater\n");
    await expect.poll(async () => (await leaked.propose("back", "ls")).error?.code, PATIENTLY).toBe("unauthenticated");
    const verified = await stack.json("audit", "verify", "--checkpoint", checkpoints);
    expect(verified).toMatchObject({ ok: true, restores: [{ givenUp: 0 }] });
    await stack.process.stop();
  });

  test("on a new machine, lets no old request be approved, and does not read as tampering", async () => {
    rmSync(stack.stateDir, { recursive: true });
    expect(await stack.json("restore", backup)).toMatchObject({ keptRecord: false });
    await stack.up();
    expect(await lastAlert("restored")).toContain("These may have run, so check what they changed: waiting.");
    expect(await lastAlert("restored")).toContain("Nothing that happened after the backup is known");
    await resume();

    expect((await stack.cli("approve", "waiting")).code).toBe(1);
    expect(await builder.status("waiting")).toMatchObject({ state: "unknown" });
    expect((await stack.cli("undo", "edit")).code).toBe(0);
    expect([stack.read("notes.txt"), stack.read("count.txt")]).toEqual(["old\n", "ran\nlater\n"]);
    const { code, stdout } = await stack.cli("audit", "verify", "--checkpoint", checkpoints);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/Restored .* gave up the events that had followed \d+/)]);
  });
});
