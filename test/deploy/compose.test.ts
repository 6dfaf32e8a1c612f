import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SERVICES } from "#bus";
import manifest from "../../package.json" with { type: "json" };
import type { RawAgent } from "../support/raw-agent.ts";
import { PATIENTLY, writeFiles } from "../support/stack.ts";
import { IMAGE } from "./container.ts";
import { Fleet, withoutFleet } from "./fleet.ts";

let fleet: Fleet;
const namesWhere = (holds) => Object.keys(fleet.services).filter((name) => holds(fleet.services[name], name));
const mounting = (volume: string) => namesWhere(({ volumes = [] }) => volumes.some(({ source }) => source === volume));

describe.skipIf(withoutFleet)("docker-compose.yml", () => {
  beforeAll(async () => {
    fleet = await Fleet.create({ ownClickHouse: true });
  });
  afterAll(() => fleet?.dispose());

  test("pins every image, checks what lasts, and holds no password", () => {
    expect(namesWhere(({ image }) => !/:v?\d+\.\d+/.test(image))).toEqual([]);
    expect(fleet.services.secrets.image).toBe(`holdpoint:${manifest.version}`);
    expect(namesWhere(({ restart, healthcheck }) => restart && !healthcheck)).toEqual([]);
    const isPassword = (name: string) => /PASSWORD|PWD|SECRET|TOKEN/.test(name) && !name.endsWith("_FILE");
    expect(namesWhere(({ environment = {} }) => Object.keys(environment).some(isPassword))).toEqual([]);
  });

  test("publishes only the gateway and NATS, on loopback, and keeps the databases from the executor", () => {
    expect(namesWhere(({ ports }) => ports)).toEqual(["gateway", "nats"]);
    expect(namesWhere(({ ports = [] }) => ports.some(({ host_ip }) => host_ip !== "127.0.0.1"))).toEqual([]);
    const reach = (from: string) =>
      namesWhere(({ networks = {} }) => Object.keys(networks).some((name) => name in fleet.services[from].networks));
    expect(reach("executor")).toEqual([...SERVICES, "nats", "prometheus", "streams"].sort());
    expect(reach("approvals")).toContain("temporal");
    expect(reach("audit")).toContain("clickhouse");
  });

  test("confines Holdpoint's containers, each with its own share alone", () => {
    for (const name of namesWhere(({ image }) => image.startsWith("holdpoint:"))) {
      const service = fleet.services[name];
      expect(service).toMatchObject({ user: IMAGE.user, read_only: true, cap_drop: ["ALL"] });
      expect([service.privileged, service.cap_add]).toEqual([undefined, undefined]);
      const written = service.volumes.filter(({ read_only }) => !read_only).map(({ target }) => target);
      expect(IMAGE.ownedFolders).toEqual(expect.arrayContaining(written));
    }
    expect(mounting("secrets")).toEqual(["secrets"]);
    for (const name of SERVICES) expect(mounting(`share-${name}`)).toEqual([name, "secrets"].sort());
    const missing = ({ type, source }) => type === "bind" && !existsSync(source);
    expect(namesWhere(({ volumes = [] }) => volumes.some(missing))).toEqual([]);
  });

  test("says what to do about a missing, wrong or outdated share", async () => {
    expect((await fleet.run("policy")).stderr).toContain("policy.json is missing. Mount the folder `policy`");
    await fleet.run("secrets");
    const path = fleet.volume("share-policy", "policy.json");
    const share = JSON.parse(readFileSync(path, "utf8"));
    writeFileSync(path, JSON.stringify({ ...share, holder: "chat" }));
    expect((await fleet.run("policy")).stderr).toContain("belongs to chat");
    writeFileSync(path, JSON.stringify({ ...share, permissions: { ...share.permissions, publish: [] } }));
    expect((await fleet.run("policy")).stderr).toContain("is from another version");
  });

  test("makes secrets once, and will not write over the shares of lost ones", async () => {
    const kept = () =>
      [
        fleet.volume("secrets", "secrets.json"),
        fleet.volume("nats", "auth.conf"),
        fleet.volume("share-postgres", "postgres.password"),
      ].map((path) => [readFileSync(path, "utf8"), statSync(path).mode & 0o777]);
    const before = kept();
    expect((await fleet.run("secrets")).code).toBe(0);
    expect(kept()).toEqual(before);
    expect(before[2]).toEqual([expect.stringMatching(/^[0-9a-f]{48}$/), 0o600]);
    expect(readdirSync(fleet.volume("share-executor"))).toEqual(["executor.json"]);
    expect(readFileSync(fleet.volume("share-executor", "executor.json"), "utf8")).not.toContain("PRIVATE KEY");

    const secrets = fleet.volume("secrets", "secrets.json");
    renameSync(secrets, `${secrets}.aside`);
    expect((await fleet.run("secrets")).stderr).toContain("holds shares of other secrets");
    renameSync(`${secrets}.aside`, secrets);
  });

  describe("at work", () => {
    let agent: RawAgent;
    beforeAll(async () => {
      writeFiles(fleet.volume("workspace"), { "src/main.c": "int main;\n" });
      await fleet.up();
      agent = await fleet.connect(await fleet.cli("operator", "agents", "add", "builder"));
    });

    test("an agent is told the published address, and its action is held, approved, run, undone and recorded", async () => {
      expect(agent.credentials.natsUrl).toMatch(/^nats:\/\/localhost:/);
      await agent.run("tidy", "rm -rf src");
      await agent.reaches("tidy", "pending");
      expect(existsSync(fleet.volume("workspace", "src"))).toBe(true);
      await fleet.cli("approver", "approve", "tidy");
      await agent.reaches("tidy", "succeeded");
      expect(existsSync(fleet.volume("workspace", "src"))).toBe(false);
      await fleet.cli("operator", "undo", "tidy");
      expect(readFileSync(fleet.volume("workspace", "src/main.c"), "utf8")).toBe("int main;\n");
      expect(await fleet.cli("operator", "audit", "verify")).toMatchObject({ ok: true });
      const rows = await fleet.cli("operator", "audit", "sql", "SELECT type FROM events WHERE proposal_id = 'tidy'");
      expect(rows.map(({ type }) => type)).toEqual(expect.arrayContaining(["proposed", "finished", "undone"]));
    });

    test("an action is under the seccomp profile, and cannot read the executor's share", async () => {
      await agent.run("filter", "grep Seccomp: /proc/self/status");
      expect((await agent.reaches("filter", "succeeded")).result.stdout).toMatch(/Seccomp:\s+2/);
      await agent.run("share", "cat /var/lib/holdpoint/share/executor.json");
      expect((await agent.settled("share")).state).toBe("blocked");
    });

    test("a change to the mounted policy applies without a restart", async () => {
      writeFileSync(join(fleet.root, "deploy/compose/policy/policy.yaml"), "blocked_tools: [shell]\n");
      const propose = () => agent.propose({ action: { kind: "shell", command: "ls" } });
      await expect.poll(async () => (await propose()).state, PATIENTLY).toBe("blocked");
    });

    test("every probe fails while NATS is away and then recovers, and SIGTERM ends each service cleanly", async () => {
      const health = () => Promise.all(SERVICES.map((name) => fleet.isHealthy(name)));
      await fleet.running.get("nats").stop();
      expect(await health()).toEqual(SERVICES.map(() => false));
      await fleet.restart("nats");
      await expect.poll(health, PATIENTLY).toEqual(SERVICES.map(() => true));
      expect(await fleet.stop()).toEqual(Object.fromEntries(SERVICES.map((name) => [name, 0])));
    });
  });
});
