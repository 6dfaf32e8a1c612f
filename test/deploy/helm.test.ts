import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { startApiServer } from "./api-server.ts";
import { lacks, runTool } from "./tools.ts";

const CHART = "deploy/helm/holdpoint";
const REQUIRED = {
  "image.repository": "registry.example.com/holdpoint",
  sharesPrefix: "shares-1",
  "nats.url": "tls://nats:4222",
  "temporal.address": "temporal:7233",
  "clickhouse.url": "https://clickhouse:8443",
};
const LEAST = Object.entries(REQUIRED).map(([key, value]) => `--set=${key}=${value}`);
const FULL = [...LEAST, "--values=test/deploy/full-values.yaml"];

let home: string;
const helm = (...args: string[]) => runTool("helm", args, home);
const render = (values: string[]) =>
  parseAllDocuments(helm("template", "holdpoint", CHART, "--kube-version=1.33.0", ...values).stdout).map((each) =>
    each.toJS(),
  );
const byName = (objects, kind: string) =>
  Object.fromEntries(
    objects.filter((each) => each.kind === kind).map((each) => [each.metadata.name.replace("holdpoint-", ""), each]),
  );
const podsOf = (objects) =>
  Object.fromEntries(
    Object.entries({ ...byName(objects, "Deployment"), ...byName(objects, "Job") }).map(([name, { spec }]) => [
      name,
      spec.template.spec,
    ]),
  );
const settingsOf = (pod) =>
  Object.fromEntries(pod.containers[0].env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));

describe.skipIf(lacks("helm", "kube-apiserver", "etcd"))("the Helm chart", () => {
  beforeAll(() => {
    home = mkdtempSync(join(tmpdir(), "holdpoint-helm-"));
  });
  afterAll(() => rmSync(home, { recursive: true, force: true }));

  test("passes lint, and names this version", () => {
    for (const values of [LEAST, FULL])
      expect(helm("lint", "--strict", CHART, ...values).stdout).toContain("0 chart(s) failed");
    expect(parse(readFileSync(`${CHART}/Chart.yaml`, "utf8")).appVersion).toBe(manifest.version);
  });

  test.each([
    ...Object.keys(REQUIRED).map((key) => [`${key}=`, `Set ${key}`]),
    ["ingress.host=a.example.com", "Set ingress.tlsSecret"],
    ["nats.tls.clientCertificate=true", "Set nats.tls.secret"],
    ["services.policy.replica=3", "invalid propertyName 'replica'"],
    ["executor.pools.default.replicas=2", "invalid propertyName 'replicas'"],
  ])("refuses %s", (value, message) => {
    expect(() => render([...LEAST, `--set=${value}`])).toThrow(message);
  });

  test("gives each pod its own share, and only its own servers' secrets and ports", () => {
    const objects = render(FULL);
    const secrets = Object.entries(podsOf(objects)).map(([name, { volumes }]) => [
      name,
      volumes.flatMap(({ secret }) => secret?.secretName ?? []),
    ]);
    expect(Object.fromEntries(secrets)).toEqual({
      ...Object.fromEntries(
        ["classifier", "policy", "chat", "gateway"].map((name) => [name, [`shares-1-${name}`, "nats-tls"]]),
      ),
      approvals: ["shares-1-approvals", "nats-tls", "temporal-tls"],
      audit: ["shares-1-audit", "nats-tls", "clickhouse-tls"],
      "executor-default": ["shares-1-executor", "nats-tls"],
      "executor-builders": ["shares-1-executor", "nats-tls", "keys"],
      streams: ["shares-1-setup", "nats-tls"],
    });
    const policies = byName(objects, "NetworkPolicy");
    expect(Object.keys(policies).sort()).toEqual(secrets.map(([name]) => name).sort());
    const ports = (rules) => [...new Set((rules ?? []).flatMap((rule) => rule.ports.map(({ port }) => port)))];
    expect(ports(policies["executor-default"].spec.egress)).toEqual([53, 4222]);
    expect(ports(policies.approvals.spec.egress)).toEqual([53, 4222, 7233]);
    expect(ports(policies.gateway.spec.ingress)).toEqual([7420, 9464]);
    expect(ports(byName(render(LEAST), "NetworkPolicy").policy.spec.ingress)).toEqual([]);
  });

  test("passes values on as settings that Holdpoint reads", () => {
    const objects = render(FULL);
    const pods = podsOf(objects);
    expect(settingsOf(pods.gateway)).toMatchObject({
      HOLDPOINT_PORT: "7420",
      HOLDPOINT_PUBLIC_URL: "https://holdpoint.example.com",
      HOLDPOINT_NATS_PUBLIC_URL: "tls://nats.example.com:4222",
      HOLDPOINT_TRUSTED_PROXIES: "10.0.0.0/8,192.168.0.1",
    });
    expect(settingsOf(pods.policy).HOLDPOINT_REPORT_SECONDS).toBe("1000000");
    expect(settingsOf(pods["executor-builders"]).HOLDPOINT_POOL).toBe("builders");
    const limits = ["default", "builders"].map(
      (pool) => pods[`executor-${pool}`].containers[0].resources.limits.memory,
    );
    expect(limits).toEqual(["6Gi", "12Gi"]);
    expect(byName(objects, "Deployment").chat.spec.replicas).toBe(0);
    expect(Object.keys(byName(objects, "PodDisruptionBudget"))).toEqual([
      "approvals",
      "classifier",
      "gateway",
      "policy",
    ]);

    const sources = ["services", "packages/bus", "packages/cli"]
      .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
      .filter((path) => path.endsWith(".ts"));
    const known = new Set(sources.flatMap((path) => readFileSync(path, "utf8").match(/HOLDPOINT_\w+/g) ?? []));
    const given = Object.values(pods).flatMap((pod) => Object.keys(settingsOf(pod)));
    expect(given.filter((name) => !known.has(name))).toEqual([]);
  });

  describe("on a real API server", () => {
    let cluster: Awaited<ReturnType<typeof startApiServer>>;
    beforeAll(async () => {
      cluster = await startApiServer(home);
    });
    afterAll(() => cluster?.stop());

    // No node would finish the Job, so hooks are sent separately.
    test("installs and upgrades, with no warning", async () => {
      expect(helm("install", "holdpoint", CHART, "--no-hooks", ...LEAST).stderr).toBe("");
      expect(
        helm("upgrade", "holdpoint", CHART, "--no-hooks", ...FULL, "--set=executor.storage.className=").stderr,
      ).toBe("");
      const { reply } = await cluster.call(
        "GET",
        "/apis/apps/v1/namespaces/default/deployments/holdpoint-executor-builders",
      );
      expect(JSON.parse(reply).spec.template.spec).toMatchObject({
        hostUsers: false,
        containers: [{ securityContext: { procMount: "Unmasked" } }],
      });
    });

    test("every object passes strict validation", async () => {
      await cluster.call("POST", "/api/v1/namespaces", { metadata: { name: "strict" } });
      const create = (object) => {
        const group = object.apiVersion === "v1" ? "api/v1" : `apis/${object.apiVersion}`;
        const plural = `${object.kind.toLowerCase().replace(/y$/, "ie").replace(/ss$/, "sse")}s`;
        return cluster.call("POST", `/${group}/namespaces/strict/${plural}?dryRun=All&fieldValidation=Strict`, object);
      };
      const objects = [LEAST, FULL].flatMap((values) => render([...values, "--namespace=strict"]));
      for (const object of objects) expect(await create(object)).toMatchObject({ status: 201, warning: undefined });
      const { streams } = byName(objects, "Job");
      expect((await create({ ...streams, spec: { ...streams.spec, backofLimit: 1 } })).status).toBe(400);
    });

    test("every pod but the executor meets the restricted standard, and it lacks only what the sandbox needs", async () => {
      const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
      await cluster.call("POST", "/api/v1/namespaces", { metadata: { name: "restricted", labels } });
      const admit = (spec) =>
        cluster.call("POST", "/api/v1/namespaces/restricted/pods?dryRun=All", { metadata: { name: "pod" }, spec });
      const { "executor-default": executor, ...others } = podsOf(render(LEAST));
      for (const pod of Object.values(others)) expect(await admit(pod)).toMatchObject({ status: 201 });
      expect((await admit(executor)).status).toBe(403);
      const { procMount, appArmorProfile, ...rest } = executor.containers[0].securityContext;
      executor.containers[0].securityContext = { ...rest, seccompProfile: { type: "RuntimeDefault" } };
      expect(await admit(executor)).toMatchObject({ status: 201 });
    });
  });
});
