// What can be told from docker-compose.yml without an engine. compose.slow.ts runs it.
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { SERVICES } from "#bus";
import manifest from "../../package.json" with { type: "json" };
import { lacks, runTool } from "./tools.ts";

let services = {};
const namesWhere = (holds) => Object.keys(services).filter((name) => holds(services[name], name));
const mounting = (volume: string) => namesWhere(({ volumes = [] }) => volumes.some(({ source }) => source === volume));

describe.skipIf(lacks("docker-compose"))("docker-compose.yml", () => {
  beforeAll(() => {
    // A copy has none of the developer's settings beside it.
    const folder = mkdtempSync(join(tmpdir(), "holdpoint-compose-"));
    for (const name of ["docker-compose.yml", "deploy"]) cpSync(name, join(folder, name), { recursive: true });
    const args = ["--project-directory", folder, "--profile", "monitoring", "config", "--format", "json"];
    const { stdout, stderr } = runTool("docker-compose", args, folder);
    expect(stderr).toBe("");
    services = JSON.parse(stdout).services;
    return () => rmSync(folder, { recursive: true });
  });

  test("pins every image, checks what lasts, and holds no password", () => {
    expect(namesWhere(({ image }) => !/:v?\d+\.\d+/.test(image))).toEqual([]);
    expect(services.secrets.image).toBe(`holdpoint:${manifest.version}`);
    expect(namesWhere(({ restart, healthcheck }) => restart && !healthcheck)).toEqual([]);
    const isPassword = (name: string) => /PASSWORD|PWD|SECRET|TOKEN/.test(name) && !name.endsWith("_FILE");
    expect(namesWhere(({ environment = {} }) => Object.keys(environment).some(isPassword))).toEqual([]);
  });

  test("publishes only the gateway and NATS, on loopback, and keeps the databases from the executor", () => {
    expect(namesWhere(({ ports }) => ports)).toEqual(["gateway", "nats"]);
    expect(namesWhere(({ ports = [] }) => ports.some(({ host_ip }) => host_ip !== "127.0.0.1"))).toEqual([]);
    const reach = (from: string) =>
      namesWhere(({ networks = {} }) => Object.keys(networks).some((name) => name in services[from].networks));
    expect(reach("executor")).toEqual([...SERVICES, "nats", "prometheus", "streams"].sort());
    expect(reach("approvals")).toContain("temporal");
    expect(reach("audit")).toContain("clickhouse");
  });

  test("confines Holdpoint's containers, each with its own share alone", () => {
    for (const name of namesWhere(({ image }) => image.startsWith("holdpoint:"))) {
      const service = services[name];
      expect(service).toMatchObject({ user: "1000:1000", read_only: true, cap_drop: ["ALL"] });
      expect([service.privileged, service.cap_add]).toEqual([undefined, undefined]);
    }
    expect(mounting("secrets")).toEqual(["secrets"]);
    for (const name of SERVICES) expect(mounting(`share-${name}`)).toEqual([name, "secrets"].sort());
    const missing = ({ type, source }) => type === "bind" && !existsSync(source);
    expect(namesWhere(({ volumes = [] }) => volumes.some(missing))).toEqual([]);
  });

  test("lets only `secrets` set the owner of a volume that it writes", () => {
    // Docker gives an empty volume the owner of the folder on which it is mounted, if the container has that folder.
    const written = services.secrets.volumes.map(({ source }) => source);
    const mayTakeOver = ({ source, read_only, volume }) => written.includes(source) && !read_only && !volume?.nocopy;
    expect(namesWhere(({ volumes = [] }) => volumes.some(mayTakeOver))).toEqual(["secrets"]);
  });

  test("builds the image for a service that the docs never `run`, whose output a build would spoil", () => {
    expect(namesWhere(({ build }) => build)).toEqual(["streams"]);
    expect(services.streams).toMatchObject({ image: services.secrets.image, pull_policy: "build" });
  });

  test("states Temporal's shard count, and bounds ClickHouse's own logs", () => {
    expect(services.temporal.environment.NUM_HISTORY_SHARDS).toBe("512");
    const settings = services.clickhouse.volumes.find(({ source }) => source.endsWith("deploy/clickhouse/logs.xml"));
    expect(settings.target).toMatch(/^\/etc\/clickhouse-server\/config\.d\/[\w-]+\.xml$/);
  });
});
