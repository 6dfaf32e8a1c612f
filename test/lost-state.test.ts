import {
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findRunning } from "../packages/cli/src/local/running.ts";
import { addHttpAgent, addPerson } from "./support/approvers.ts";
import { survivors } from "./support/processes.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

function rig() {
  const stack = new Stack({ files: { "src/a.ts": "a\n", "data/a.db": "a", "notes.txt": "old\n" } });
  const operator = async (method: string, path: string, body?: object) =>
    (await stack.http(stack.token("operator"), method, path, body)).body;
  return {
    stack,
    operator,
    stops: async () => (await operator("GET", "/v1/stops")).map(({ agent = "everything" }) => agent).sort(),
    lastAlert: async (kind: string) =>
      (await stack.sql(`SELECT message FROM alerts WHERE kind = '${kind}' ORDER BY seq DESC LIMIT 1`))[0]?.message,
    resume: () => operator("DELETE", "/v1/stops"),
    /** The files in which NATS keeps a bucket's entries. */
    blocksOf(bucket: string) {
      const nats = join(stack.stateDir, "nats");
      const names = readdirSync(nats, { recursive: true }) as string[];
      const blocks = names.filter((name) => name.includes(`/KV_holdpoint_${bucket}/`) && name.endsWith(".blk"));
      expect(blocks).not.toEqual([]);
      return blocks.map((name) => join(nats, name));
    },
  };
}

const run = async (agent, id: string, command: string) => {
  await agent.propose(id, command, { execute: true });
  return agent.settled(id);
};
const verdictOn = async (agent) => (await agent.propose(crypto.randomUUID(), "ls")).verdict;

describe("damage", () => {
  const { stack, operator, stops, lastAlert, resume, blocksOf } = rig();
  let [builder, halted] = [];
  beforeAll(async () => {
    await stack.up();
    [builder, halted] = [await addHttpAgent(stack, "builder"), await addHttpAgent(stack, "halted")];
  });
  afterAll(() => stack.dispose());

  /** `up` starts NATS again, and its services carry on. */
  async function restartNats(damage: () => void) {
    const nats = stack.serverPid("nats-server");
    stack.process.child.kill("SIGSTOP");
    process.kill(nats, "SIGKILL");
    await expect.poll(() => survivors([nats]), PATIENTLY).toEqual([]);
    damage();
    stack.process.child.kill("SIGCONT");
  }

  test("emptied files lift no stop, run nothing again and hide no request", async () => {
    expect((await run(builder, "once", "echo ran >> count.txt")).state).toBe("succeeded");
    await builder.hold("waiting", "rm -rf src");
    const firstToken = stack.token("agent");
    await operator("DELETE", "/v1/agents/cli");
    await operator("POST", "/v1/agents", { name: "cli" });
    await operator("POST", "/v1/stops", { agent: "halted", reason: "It misbehaves" });
    await stack.kill();
    // With the marks gone as well, only the audit record can tell.
    for (const block of ["stops", "proposals", "agents", "comparison"].flatMap(blocksOf)) truncateSync(block);
    writeFileSync(join(stack.stateDir, "run", readdirSync(join(stack.stateDir, "run"))[0]), "");

    await stack.up();
    expect(stack.urls.stops).toContainEqual(expect.objectContaining({ reason: "Stored state was lost or damaged." }));
    const alert = await lastAlert("state_lost");
    for (const part of [
      "lost the stop on the agent halted",
      "lost track of once, waiting",
      "lost the marks",
      "`holdpoint resume`",
    ]) {
      expect(alert).toContain(part);
    }
    await stack.process.printed(/lost the stop on the agent halted/);
    const asFirst = async () => (await stack.http(firstToken, "GET", "/capabilities")).status;
    await expect.poll(asFirst, PATIENTLY).toBe(401);
    [builder, halted] = [await addHttpAgent(stack, "builder"), await addHttpAgent(stack, "halted")];
    expect(await verdictOn(builder)).toBe("block");

    await resume();
    await expect.poll(() => verdictOn(builder), PATIENTLY).toBe("allow");
    expect((await halted.propose("still", "ls")).reasons[0].message).toContain("It misbehaves");
    expect((await run(builder, "once", "echo ran >> count.txt")).state).toBe("succeeded");
    expect(stack.read("count.txt")).toBe("ran\n");
    expect(await builder.status("waiting")).toMatchObject({ state: "unknown", next: expect.stringContaining("lost") });
    expect((await stack.eventTypes("once")).filter((type) => type === "ended")).toHaveLength(1);
    expect((await stack.cli("status", "once")).stdout).toContain("succeeded");

    rmSync(join(stack.stateDir, "run"), { recursive: true });
    await expect.poll(() => findRunning(stack.stateDir), PATIENTLY).toMatchObject({ httpUrl: stack.urls.httpUrl });
  });

  test("a NATS that comes back with less, under running services, stops everything too", async () => {
    await builder.hold("unlisted", "rm -rf data");
    await builder.propose("granting", "rm -rf src");
    await (await addPerson(stack, "ana")).approve("granting", { grant: { uses: 2 } });
    await builder.settled("granting");
    await stack.http(stack.token("operator"), "DELETE", "/v1/agents/halted");
    // The marks are taken every two seconds.
    await new Promise((resolve) => setTimeout(resolve, 2500));
    await restartNats(() => {
      for (const block of ["accounts", "pending"].flatMap(blocksOf)) truncateSync(block);
      // Without its last entry, the revocation.
      const [agents] = blocksOf("agents");
      truncateSync(agents, statSync(agents).size - 20);
    });

    await expect.poll(() => stops().catch(String), PATIENTLY).toEqual(["everything", "halted"]);
    await expect.poll(() => lastAlert("state_lost"), PATIENTLY).toMatch(/bucket accounts \(what limits and budgets/);
    expect(await lastAlert("state_lost")).toMatch(
      /Revoked again: halted\. Standing grants withdrawn: 1\. Cancelled: unlisted/,
    );
    await expect.poll(async () => (await halted.propose("back", "ls")).error?.code, PATIENTLY).toBe("unauthenticated");
    expect(await operator("GET", "/v1/grants")).toEqual([]);
    await resume();
    await expect.poll(() => verdictOn(builder), PATIENTLY).toBe("allow");
  });

  test("a lost audit record stops everything, once", async () => {
    await stack.process.stop();
    for (const name of ["clickhouse", "temporal"]) rmSync(join(stack.stateDir, name), { recursive: true });
    await stack.up();
    expect(await stops()).toEqual(["everything", "halted"]);
    expect(await lastAlert("state_lost")).toMatch(/^ClickHouse lacks \d+ events.* NATS is whole/);
    await resume();

    await restartNats(() => {});
    await expect.poll(() => verdictOn(builder), PATIENTLY).toBe("allow");
    expect(await stops()).toEqual(["halted"]);
  });
});

describe("a backup", () => {
  const { stack, operator, stops, lastAlert, resume } = rig();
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
