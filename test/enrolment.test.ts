import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decodeJwt, decodeProtectedHeader, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { agentsBucket } from "#bus";
import { connect } from "#client";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { startApiServer } from "./deploy/api-server.ts";
import { lacks } from "./deploy/tools.ts";
import { asService } from "./support/as-service.ts";
import { startIssuer } from "./support/issuer.ts";
import { RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const stack = new Stack({ files: { "src/a.ts": "a\n" } });
const cluster = join(stack.root, "cluster");
const hasCluster = !lacks("kube-apiserver", "etcd");
let api: Awaited<ReturnType<typeof startApiServer>>;
let ci: Awaited<ReturnType<typeof startIssuer>>;
let policy: { groups: object; issuers: Record<string, { url: string }> };

const operate = (method: string, path: string, body?: object) =>
  stack.http(stack.token("operator"), method, path, body);
const propose = (token: string, command = "ls") =>
  stack.http(token, "POST", "/v1/proposals", { action: shell(command) });
const exchange = (token: string) => stack.http(undefined, "POST", "/v1/exchange", { token });
const listed = async (wanted: string) => (await operate("GET", "/v1/agents")).body.find(({ name }) => name === wanted);
const job = (claims: object) => ci.sign({ sub: "job", repository: "acme/api", ...claims });

function overNats(credentials) {
  const creds = join(stack.root, `${crypto.randomUUID()}.creds`);
  writeFileSync(creds, credentials.creds);
  return stack.connect({ ...credentials, creds });
}

async function accountToken(name: string, audience = "holdpoint") {
  await api.call("POST", "/api/v1/namespaces/default/serviceaccounts", { metadata: { name } });
  const path = `/api/v1/namespaces/default/serviceaccounts/${name}/token`;
  return JSON.parse((await api.call("POST", path, { spec: { audiences: [audience] } })).reply).status.token;
}

beforeAll(async () => {
  ci = await startIssuer({ repository: "acme/api", run_id: "job" });
  const agents = [
    { claims: { repository: "acme/*", ref: "refs/heads/main" }, name: "deploy-{repository}" },
    { claims: { repository: "acme/*" }, name: "run-{run_id}", groups: ["readers"] },
  ];
  policy = {
    groups: { readers: { permissions: { filesystemWrite: false } } },
    issuers: {
      ci: { url: ci.url, ttl: "4s", agents },
      down: { url: `http://127.0.0.1:${await freePort()}`, agents: { claims: { sub: "x" }, name: "down" } },
    },
  };
  if (hasCluster) {
    api = await startApiServer(cluster);
    await api.call("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
      metadata: { name: "discovery" },
      roleRef: { kind: "ClusterRole", name: "system:service-account-issuer-discovery" },
      subjects: [{ kind: "Group", name: "system:unauthenticated" }],
    });
    const token = await vi.waitFor(() => accountToken("triage").then(decodeJwt), PATIENTLY);
    stack.env.NODE_EXTRA_CA_CERTS = join(cluster, "certificates", "apiserver.crt");
    policy.issuers.walled = {
      url: "https://kubernetes.default.svc.invalid",
      keys: JSON.parse((await api.call("GET", "/openid/v1/jwks")).reply).keys,
      agents: { claims: { "kubernetes.io.namespace": "default" }, name: "walled" },
    };
    policy.issuers.cluster = {
      url: token.iss,
      agents: {
        claims: { sub: "system:serviceaccount:default:tri*" },
        name: "pod-{kubernetes.io.serviceaccount.name}",
        groups: "readers",
      },
    };
  }
  writeFileSync(stack.policyFile, JSON.stringify(policy));
  await stack.up();
});
afterAll(async () => {
  ci?.stop();
  await api?.stop();
  await stack.dispose();
});

describe.concurrent("credentials that end", () => {
  test("an expired agent is disconnected and refused, and then leaves nothing behind", async ({ expect }) => {
    const added = await stack.json("agents", "add", "brief", "--ttl", "8 seconds");
    const agent = await stack.connect(added);
    expect((await agent.propose({ id: "left", action: shell("git push --force origin topic") })).state).toBe("pending");
    expect(await listed("brief")).toMatchObject({
      state: "active",
      expiresAt: added.expiresAt,
      lastUsedAt: expect.any(String),
    });

    await agent.connection.closed();
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(added.expiresAt));
    // Within the second of the expiry, NATS lets a connection in and then closes it.
    const reconnect = () =>
      stack.connect(added).then(({ connection }) => connection.closed().then(() => "let in"), String);
    await expect.poll(reconnect, PATIENTLY).toMatch(/Authorization|expired/i);
    expect(await propose(added.token)).toMatchObject({
      status: 401,
      body: { error: { message: expect.stringContaining("expired") } },
    });

    await expect.poll(() => listed("brief"), PATIENTLY).toBeUndefined();
    expect((await stack.events("left")).at(-1).data).toMatchObject({ state: "cancelled" });
    expect((await stack.cli("agents", "list")).stdout).toMatch(/^cli +active .* never$/m);
    expect(existsSync(added.creds)).toBe(false);
  });

  test("a crowd enrols, expires and is gone from NATS, which is not taken for lost data", async ({ expect }) => {
    const names = Array.from({ length: 100 }, (_, index) => `crowd-${index}`);
    const added = await Promise.all(names.map((name) => operate("POST", "/v1/agents", { name, ttlSeconds: 2 })));
    expect(added.map(({ body }) => body.httpUrl)).toEqual(names.map(() => stack.urls.httpUrl));
    await asService(stack, "gateway", async ({ bus }) => {
      const store = await bus.store(agentsBucket);
      await expect
        .poll(async () => (await store.keys(">")).filter((key) => names.includes(key)), PATIENTLY)
        .toEqual([]);
    });
    expect(await stack.sql("SELECT 1 FROM events WHERE type = 'agent_expired' AND agent LIKE 'crowd-%'")).toHaveLength(
      100,
    );
  });

  test("after a rotation both credentials work, until the overlap ends the old ones everywhere", async ({ expect }) => {
    const old = await stack.json("agents", "add", "steady");
    const oldCreds = join(stack.root, "steady-old.creds");
    copyFileSync(old.creds, oldCreds);
    const agent = await stack.connect({ ...old, creds: oldCreds });
    const client = await connect({ ...old, retrySeconds: 60 });
    const fresh = await stack.json("agents", "rotate", "steady", "--overlap", "8s");
    expect((await Promise.all([propose(old.token), propose(fresh.token)])).map(({ status }) => status)).toEqual([
      200, 200,
    ]);
    expect((await agent.propose({ action: shell("ls") })).verdict).toBe("allow");

    await agent.connection.closed();
    await expect(RawAgent.connect({ ...old, creds: oldCreds })).rejects.toThrow(/Authorization/i);
    expect((await Promise.all([propose(old.token), propose(fresh.token)])).map(({ status }) => status)).toEqual([
      401, 200,
    ]);
    // The SDK has read the file again.
    expect((await client.propose("ls")).verdict).toBe("allow");
    await client.close();
  });

  test("with no overlap, the old credentials end at once, and so do those of an earlier overlap", async ({
    expect,
  }) => {
    const first = (await operate("POST", "/v1/agents", { name: "leaky", ttlSeconds: 600 })).body;
    const second = (await operate("POST", "/v1/agents/leaky/rotate", {})).body;
    const third = (await operate("POST", "/v1/agents/leaky/rotate", { overlapSeconds: 0 })).body;
    expect(second.previousExpiresAt).toBe(first.expiresAt);
    expect(Date.parse(third.expiresAt) - Date.now()).toBeLessThanOrEqual(601_000);
    for (const ended of [first, second]) {
      expect((await propose(ended.token)).status).toBe(401);
      await expect(overNats(ended)).rejects.toThrow(/Authorization/i);
    }
    expect((await (await overNats(third)).propose({ action: shell("ls") })).verdict).toBe("allow");
  });

  test("a person's token and rights expire, and can be rotated", async ({ expect }) => {
    const requests = async (token) => (await stack.http(token, "GET", "/v1/requests")).status;
    const guest = await stack.json("people", "add", "guest", "--ttl", "1h");
    const { token } = await stack.json("people", "rotate", "guest", "--overlap", "0", "--ttl", "8s");
    expect([await requests(guest.token), await requests(token)]).toEqual([401, 200]);
    await expect.poll(() => requests(token), PATIENTLY).toBe(401);
    const revocations =
      "SELECT 1 FROM events WHERE type = 'person_revoked' AND JSONExtractString(data, 'by') = 'expiry'";
    await expect.poll(() => stack.sql(revocations), PATIENTLY).toHaveLength(1);
  });

  test("the last operator cannot be left to expire", async ({ expect }) => {
    await operate("POST", "/v1/people", { name: "cover", roles: ["operator"], ttlSeconds: 600 });
    expect((await operate("DELETE", "/v1/people/operator")).body.error.message).toContain("who does not expire");
    expect((await operate("POST", "/v1/people/operator/rotate", { ttlSeconds: 600 })).status).toBe(409);
  });

  test.for([
    ["HTTP", () => ({ httpUrl: stack.urls.httpUrl })],
    ["NATS", () => ({ httpUrl: stack.urls.httpUrl, natsUrl: stack.urls.natsUrl })],
  ])(
    "the SDK renews by itself, and so waits over %s for longer than its credentials last",
    async ([way, urls], { expect }) => {
      let exchanges = 0;
      const client = await connect({
        ...urls(),
        identity: () => job({ run_id: way, count: ++exchanges, ref: "refs/heads/main", repository: `acme/${way}` }),
      });
      const proposal = { id: `long-${way}`, action: shell("git push --force origin topic") };
      expect((await client.propose(proposal, { wait: 9 })).state).toBe("pending");
      // One for each half of a life of 4 to 5 seconds, with room for a busy machine.
      expect(exchanges).toBeGreaterThan(2);
      expect((await client.propose("ls")).verdict).toBe("allow");
      expect((await client.cancel(`long-${way}`)).state).toBe("cancelled");
      await client.close();
    },
  );
});

test("an enroller adds short-lived agents under its pattern, and can do nothing else", async () => {
  const { token } = await stack.json("people", "add", "pipeline", "--enrols", "ci-*,c??");
  const enrol = (body) => stack.http(token, "POST", "/v1/agents", body);
  const { body: added } = await enrol({ name: "ci-1" });
  expect(Math.round((Date.parse(added.expiresAt) - Date.now()) / 60_000)).toBe(60);
  expect((await propose(added.token)).body.verdict).toBe("allow");
  expect((await enrol({ name: "ci-1" })).status).toBe(409);

  await operate("DELETE", "/v1/agents/ci-1");
  const beyond = [
    { name: "dev-1" },
    { name: "cli" },
    { name: "ci-1" },
    { name: "ci-2", workspace: "/srv" },
    { name: "ci-2", ttlSeconds: 86_401 },
  ];
  for (const body of beyond) expect([body, (await enrol(body)).status]).toEqual([body, 403]);
  const { paths } = (await stack.http(undefined, "GET", "/openapi.json")).body;
  const open = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods).map((each) => each.toUpperCase())) {
      const { status } = await fetch(stack.urls.httpUrl + path.replace(/\{\w+\}/g, "x"), {
        method,
        headers: { authorization: `Bearer ${token}` },
      });
      if (status !== 403) open.push(`${method} ${path}`);
    }
  }
  expect(open.filter((route) => !/healthz|readyz|openapi|\/chat\//.test(route)).sort()).toEqual([
    "POST /v1/agents",
    "POST /v1/exchange",
  ]);
});

describe.skipIf(!hasCluster)("a service account of a real kube-apiserver", () => {
  const resigned = async (change: object, key = createPrivateKey(readFileSync(join(cluster, "accounts.key")))) => {
    const token = await accountToken("triage");
    return new SignJWT({ ...decodeJwt(token), ...change }).setProtectedHeader(decodeProtectedHeader(token)).sign(key);
  };

  test("its claims choose the agent's name and groups, and each replica's credentials work", async () => {
    const token = await accountToken("triage");
    const replicas = (await Promise.all([1, 2, 3].map(() => exchange(token)))).map(({ body }) => body);
    for (const replica of replicas) {
      expect(replica).toMatchObject({ name: "pod-triage", expiresInSeconds: expect.closeTo(900, -2) });
      expect((await propose(replica.token, "touch new.txt")).body.verdict).toBe("block");
      expect((await (await overNats(replica)).propose({ action: shell("ls") })).verdict).toBe("allow");
    }
    expect(await listed("pod-triage")).toMatchObject({ groups: ["readers"], issuer: "cluster" });
    expect(await stack.sql("SELECT 1 FROM events WHERE type = 'agent_added' AND agent = 'pod-triage'")).toHaveLength(1);
  });

  test("a cluster that cannot be reached is checked by the keys in the policy", async () => {
    expect((await exchange(await resigned({ iss: policy.issuers.walled.url }))).body.name).toBe("walled");
  });

  test.each([
    ["another audience", () => accountToken("triage", "vault"), /audience is \["vault"\]/],
    ["another issuer", () => resigned({ iss: "https://elsewhere.example" }), /does not trust the issuer/],
    ["a trusted issuer's name on another's key", () => resigned({ iss: ci.url }), /signature/],
    [
      "another signature",
      () => resigned({}, generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey),
      /signature/,
    ],
    ["no signature", async () => new UnsecuredJWT(decodeJwt(await accountToken("triage"))).encode(), /signature/],
    ["an expiry just past", () => resigned({ exp: Math.floor(Date.now() / 1000) - 1 }), /has expired/],
    ["an expiry long past", () => resigned({ exp: 1000 }), /has expired/],
    ["no expiry", () => resigned({ exp: undefined }), /with an expiry/],
    ["another account", () => accountToken("billing"), /No entry of its `agents` matches/],
    ["no JWT at all", () => "hunter2", /not an OIDC token/],
  ])("a token with %s is refused", async (_what, token, message) => {
    expect(await exchange(await token())).toMatchObject({
      status: 401,
      body: { error: { message: expect.stringMatching(message) } },
    });
  });

  test("once revoked it cannot exchange its way back in, and readmitting it revives nothing", async () => {
    const token = await accountToken("trial");
    const { body: before } = await exchange(token);
    const agent = await overNats(before);
    await operate("DELETE", "/v1/agents/pod-trial");
    await agent.connection.closed();
    expect((await exchange(token)).body.error.message).toContain("holdpoint agents readmit pod-trial");

    expect((await stack.cli("agents", "readmit", "pod-trial")).code).toBe(0);
    const { body: after } = await exchange(token);
    expect([(await propose(before.token)).status, (await propose(after.token)).status]).toEqual([401, 200]);
    await expect(overNats(before)).rejects.toThrow(/Authorization/i);
  });
});

test("two workloads that come to one name do not share an agent, and none takes over an enrolled one", async () => {
  await operate("POST", "/v1/agents", { name: "run-taken" });
  expect((await exchange(await job({ run_id: "taken" }))).status).toBe(409);
  const tokens = await Promise.all([job({ run_id: "a/b" }), job({ run_id: "a.b" })]);
  expect((await Promise.all(tokens.map(exchange))).map(({ status }) => status).sort()).toEqual([200, 409]);
});

test("an issuer that cannot be reached is an outage, and lets nobody in", async () => {
  const { status, body } = await exchange(await ci.sign({ iss: policy.issuers.down.url, sub: "x" }));
  expect([status, body.error.message]).toEqual([
    503,
    expect.stringContaining("Cannot get the keys of the issuer down"),
  ]);
});

test("a GitHub Actions job runs a command with no secret of Holdpoint's", async () => {
  const env = {
    ...ci.jobEnv,
    HOLDPOINT_DIR: join(stack.root, "runner"),
    HOLDPOINT_URL: stack.urls.httpUrl,
    HOLDPOINT_IDENTITY: "github-actions",
  };
  const { stdout } = await stack.spawn(["--json", "run", "--", "ls"], { env }).finished;
  expect(JSON.parse(stdout)).toMatchObject({ agent: "run-job", result: { stdout: "src\n" } });
});

test("none of this raised an alarm, and the record holds no token", async () => {
  expect(await operate("GET", "/v1/stops")).toMatchObject({ body: [] });
  expect(
    await stack.sql("SELECT type FROM events WHERE data LIKE '%eyJ%' OR data LIKE '%hp_agent.%' OR type = 'alert'"),
  ).toEqual([]);
});
