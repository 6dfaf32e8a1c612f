import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { createNatsAuthority } from "#bus";
import { loadRootSecrets } from "./root-secrets.ts";
import { claimStateFolder, findRunning } from "./running.ts";
import { natsConfig } from "./server-plans.ts";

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

test.each([
  ["nats-server: v2.9.10", false],
  ["nats-server: v2.10.0", true],
  ["nats-server: v2.14.5", true],
  ["nats-server: v2.12.2-RC.1", true],
])("%s is told to sync every write: %s", async (version, syncs) => {
  const config = natsConfig({ folder, port: 4222, version }, await createNatsAuthority());
  expect(config.includes("sync_interval: always")).toBe(syncs);
});
