import { readdirSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findRunning } from "../packages/cli/src/local/running.ts";
import { addHttpAgent, addPerson } from "./support/approvers.ts";
import { survivors } from "./support/processes.ts";
import { PATIENTLY } from "./support/stack.ts";
import { run, stateRig } from "./support/state-rig.ts";

const verdictOn = async (agent) => (await agent.propose(crypto.randomUUID(), "ls")).verdict;

describe("damage", () => {
  const { stack, operator, stops, lastAlert, resume, blocksOf } = stateRig();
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
    await operator("POST", "/v1/people/approver/rotate", { overlapSeconds: 0 });
    await operator("POST", "/v1/agents", { name: "rogue", ttlSeconds: 600 });
    await operator("DELETE", "/v1/agents/rogue");
    await operator("POST", "/v1/stops", { agent: "halted", reason: "It misbehaves" });
    await stack.kill();
    // With the marks gone as well, only the audit record can tell.
    for (const block of ["stops", "proposals", "agents", "people", "comparison"].flatMap(blocksOf)) truncateSync(block);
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
    // The token from before the rotation, and a name that an enroller or issuer could otherwise use again.
    await expect
      .poll(async () => (await stack.http(stack.token("approver"), "GET", "/v1/requests")).status, PATIENTLY)
      .toBe(401);
    await expect
      .poll(() => operator("GET", "/v1/agents"), PATIENTLY)
      .toContainEqual(expect.objectContaining({ name: "rogue", state: "revoked" }));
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
    const ana = await addPerson(stack, "ana");
    await builder.hold("unlisted", "rm -rf data");
    await builder.propose("granting", "rm -rf src");
    await ana.approve("granting", { grant: { uses: 2 } });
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
