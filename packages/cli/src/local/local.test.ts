import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { createNatsAuthority } from "#bus";
import { hasServer, locateServer } from "#client/transports/locate";
import { loadRootSecrets } from "./root-secrets.ts";
import { claimStateFolder, findRunning, releaseStateFolder } from "./running.ts";
import { natsPlan } from "./server-plans.ts";

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "holdpoint-local-"));
});
afterEach(() => rmSync(folder, { recursive: true }));

test("of many that take over from a dead `up` at once, one gets the folder", async () => {
  mkdirSync(join(folder, "run"));
  const reusedPid = {
    version: 1,
    pid: process.pid,
    birth: "an earlier process",
    running: { httpUrl: "x", settings: {} },
  };
  writeFileSync(join(folder, "run/4.json"), JSON.stringify(reusedPid));
  expect(await findRunning(folder)).toBeUndefined();
  const claims = await Promise.allSettled(Array.from({ length: 10 }, () => claimStateFolder(folder)));
  expect(claims.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
});

test("services that start together agree on one set of secrets", async () => {
  const [first, ...others] = await Promise.all(Array.from({ length: 4 }, () => loadRootSecrets(folder)));
  expect(others).toEqual([first, first, first]);
});

test("damaged secrets are never replaced", async () => {
  writeFileSync(join(folder, "secrets.json"), "{");
  await expect(loadRootSecrets(folder)).rejects.toThrow(/damaged.*backup/);
});

test("no new keys are made over data that needs the old ones", async () => {
  mkdirSync(join(folder, "audit"));
  await loadRootSecrets(folder);
  rmSync(join(folder, "secrets.json"));
  await expect(loadRootSecrets(folder)).rejects.toThrow(/secrets.json is missing.*holdpoint restore/);
  expect(existsSync(join(folder, "secrets.json"))).toBe(false);
});

test.each(["", '{"version":1,"pi', "\0\0\0"])("a claim that a power cut left as %j holds nothing", async (text) => {
  mkdirSync(join(folder, "run"));
  writeFileSync(join(folder, "run/4.json"), text);
  expect(() => locateServer({ state: folder })).toThrow(/not running/);
  await claimStateFolder(folder);
});

test("only `down` lets hooks go on without a server, and no lost file", async () => {
  mkdirSync(join(folder, "nats"));
  expect(hasServer({ state: folder, url: "" })).toBe(true);
  await releaseStateFolder(folder);
  expect(hasServer({ state: folder, url: "" })).toBe(false);
});

test("an emptied token file is written again", async () => {
  const { tokens } = await loadRootSecrets(folder);
  writeFileSync(join(folder, "tokens/operator"), "");
  await loadRootSecrets(folder);
  expect(readFileSync(join(folder, "tokens/operator"), "utf8")).toBe(`${tokens.operator}\n`);
});

test("the local NATS server is told to sync every write", async () => {
  const { command } = await natsPlan(
    { program: "nats-server", stateDir: folder, port: 4222 },
    await createNatsAuthority(),
  );
  expect(readFileSync(command.at(-1), "utf8")).toContain("sync_interval: always");
});
