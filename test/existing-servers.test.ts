import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { connectNats } from "#bus";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { findProgram } from "../packages/cli/src/programs/obtain.ts";
import { type Launched, launch } from "./support/processes.ts";
import { RawAgent, shell } from "./support/raw-agent.ts";
import { Stack } from "./support/stack.ts";

let stack: Stack;
const servers: Launched[] = [];

afterEach(async () => {
  await stack.process?.stop();
  await Promise.all(servers.splice(0).map((server) => server.stop()));
  await stack.dispose();
});

async function startNats(config: string) {
  const port = await freePort();
  const file = join(stack.root, "nats.conf");
  writeFileSync(file, `listen: "127.0.0.1:${port}"\njetstream: { store_dir: "${stack.root}/jetstream" }\n${config}`);
  servers.push(launch([findProgram("nats-server"), "--config", file], { cwd: stack.root }));
  await servers.at(-1).printed(/Server is ready/);
  return `127.0.0.1:${port}`;
}

async function startTemporal(namespace: string) {
  const port = await freePort();
  const options = ["--headless", "--ip", "127.0.0.1", "--port", String(port), "--namespace", namespace];
  servers.push(launch([findProgram("temporal"), "server", "start-dev", ...options]));
  await servers.at(-1).printed(/Server: /);
  return `127.0.0.1:${port}`;
}

function selfSignedCertificate() {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(stack.root, name));
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "ignore",
  });
  return { cert, key };
}

test("on a NATS server with mutual TLS and `nats-config`, and a Temporal namespace of one's own", async () => {
  stack = new Stack();
  const { cert, key } = selfSignedCertificate();
  const tls = `tls: { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true }`;
  Object.assign(stack.env, {
    HOLDPOINT_NATS_URL: `tls://${await startNats(`${tls}\n${(await stack.cli("nats-config")).stdout}`)}`,
    HOLDPOINT_TEMPORAL_ADDRESS: await startTemporal("guard"),
    HOLDPOINT_TEMPORAL_NAMESPACE: "guard",
  });
  expect((await stack.cli("up", "--port", "0")).stderr).toContain("Cannot connect to NATS");

  Object.assign(stack.env, { HOLDPOINT_NATS_TLS_CA: cert, HOLDPOINT_NATS_TLS_CERT: cert, HOLDPOINT_NATS_TLS_KEY: key });
  await stack.up();
  expect([stack.serverPid("nats-server"), stack.serverPid("temporal")]).toEqual([undefined, undefined]);
  const credentials = await stack.json("agents", "add", "builder");
  const agent = await RawAgent.connect(credentials, { tls: { caFile: cert, certFile: cert, keyFile: key } });
  try {
    await agent.propose({ id: "held", action: shell("rm -rf src") });
    expect((await stack.cli("approve", "held")).code).toBe(0);
    expect((await agent.settled("held")).state).toBe("approved");
  } finally {
    await agent.connection.close();
  }
});

test("on a NATS server with a password of its own, agents get a token alone, and output fits its 1 MB messages", async () => {
  stack = new Stack();
  const address = await startNats('authorization: { user: "holdpoint", password: "p@ss word" }');
  stack.env.HOLDPOINT_NATS_URL = `nats://holdpoint:p%40ss%20word@${address}`;
  await stack.up();
  expect(stack.process.output.stdout).not.toContain("ss%20word");
  expect(await stack.json("agents", "add", "builder")).toMatchObject({ creds: null, natsUrl: `nats://${address}` });
  const { state, result } = await stack.json("run", "--", "seq 1 400000");
  expect([state, result.truncated, result.stdout.slice(0, 4)]).toEqual(["succeeded", true, "1\n2\n"]);
});

test("a NATS server on loopback that asks for no credentials works, with a warning", async () => {
  stack = new Stack();
  stack.env.HOLDPOINT_NATS_URL = await startNats("");
  await stack.up();
  expect(stack.process.output.stderr).toContain("asks for no credentials");
  expect((await stack.cli("run", "--", "echo hello")).stdout).toBe("hello\n");
});

test("streams that NATS refuses are reported with the setting to check", async () => {
  stack = new Stack();
  Object.assign(stack.env, { HOLDPOINT_NATS_URL: await startNats(""), HOLDPOINT_NATS_REPLICAS: "3" });
  const { code, stderr } = await stack.cli("up", "--port", "0");
  expect(code).toBe(1);
  expect(stderr).toMatch(/NATS refused the stream .*replicas.* HOLDPOINT_NATS_REPLICAS \(3\)/);
  expect(stderr).not.toContain("    at ");
});

test("a handshake that this process stalls past the server's patience is tried again", async () => {
  stack = new Stack();
  const address = await startNats('authorization: { user: "holdpoint", password: "secret", timeout: 1 }');
  const connecting = connectNats({ HOLDPOINT_NATS_URL: `nats://holdpoint:secret@${address}` }, "setup", "");
  await new Promise(setImmediate);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500);
  const connection = await connecting;
  expect(connection.isClosed()).toBe(false);
  await connection.close();
});
