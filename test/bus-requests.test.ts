import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { jetstream } from "@nats-io/jetstream";
import { connect, RequestError, TimeoutError } from "@nats-io/transport-node";
import { afterAll, beforeAll, expect, test } from "vitest";
import { explainOutage } from "../packages/bus/src/outage.ts";
import { publish } from "../packages/bus/src/publish.ts";
import { withLeanRequests } from "../packages/bus/src/requests.ts";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { findProgram } from "../packages/cli/src/programs/obtain.ts";
import { type Launched, launch } from "./support/processes.ts";

const folder = mkdtempSync(join(tmpdir(), "holdpoint-test-"));
let server: Launched;
let servers: string;

beforeAll(async () => {
  servers = `127.0.0.1:${await freePort()}`;
  const users = '[{ user: a, password: a, permissions: { publish: { deny: "forbidden" } } }]';
  writeFileSync(join(folder, "nats.conf"), `listen: "${servers}"\nauthorization: { users: ${users} }`);
  server = launch([findProgram("nats-server"), "--config", "nats.conf"], { cwd: folder });
  await server.printed(/Server is ready/);
});
afterAll(async () => {
  await server.stop();
  rmSync(folder, { recursive: true });
});

test.each([
  ["the library's requests", (connection) => connection],
  ["lean requests", (connection) => withLeanRequests(connection, "_TEST")],
])("%s each get their own answer, or fail by their cause", async (_, wrap) => {
  const connection = await connect({ servers, user: "a", pass: "a", noAsyncTraces: true });
  connection.subscribe("echo", { callback: (_, message) => void message.respond(message.data) });
  connection.subscribe("silent", { callback: () => {} });
  const wrapped = wrap(connection);
  const ask = (subject, text = "", timeout = 60_000) =>
    wrapped.request(subject, text, { timeout }).then(
      (reply) => reply.string(),
      (error) => error,
    );

  const waiting = ask("silent");
  expect(await Promise.all([ask("echo", "a"), ask("echo", ""), ask("echo", "b")])).toEqual(["a", "", "b"]);
  expect(await ask("silent", "", 20)).toBeInstanceOf(TimeoutError);
  expect((await ask("nobody")).isNoResponders()).toBe(true);
  expect((await ask("forbidden")).message).toMatch(/Permissions Violation/);
  await connection.close();
  expect(await waiting).toBeInstanceOf(RequestError);
  expect((await waiting).message).toBe("connection closed");
  expect((await ask("echo")).message).toMatch(/closed/);
});

test("a stored write that nobody takes or answers, as in an election, is an outage and not our fault", async () => {
  const connection = await connect({ servers, user: "a", pass: "a", noAsyncTraces: true });
  connection.subscribe("leaderless", { callback: () => {} });
  const lean = withLeanRequests(connection, "_TEST");
  const explained = (subject) => [
    publish(lean, subject, Buffer.from("")).catch(explainOutage),
    jetstream(lean).publish(subject, "", { timeout: 1000, retries: 1 }).catch(explainOutage),
  ];
  const outage = { code: "unavailable", message: expect.stringContaining("Try the same again") };
  expect(await Promise.all(["nobody", "leaderless"].flatMap(explained))).toMatchObject([
    outage,
    outage,
    outage,
    outage,
  ]);
  const fault = new TypeError("ours");
  expect(explainOutage(fault)).toBe(fault);
  await connection.close();
});
