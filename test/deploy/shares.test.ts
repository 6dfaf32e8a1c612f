import { cpSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launch } from "../support/processes.ts";
import { HOLDPOINT } from "../support/stack.ts";

const root = mkdtempSync(join(tmpdir(), "holdpoint-shares-"));
const at = (path: string) => join(root, path);
const holdpoint = (stateDir: string, ...args: string[]) =>
  launch([...HOLDPOINT, ...args], { env: { HOLDPOINT_DIR: at(stateDir), HOLDPOINT_NATS_URL: "nats://127.0.0.1:1" } })
    .finished;
const writeShares = () => holdpoint("secrets", "setup", "secrets", at("shares"));

beforeAll(async () => {
  expect(await writeShares()).toMatchObject({ code: 0 });
});
afterAll(() => rmSync(root, { recursive: true }));

test("a service says what to do about a missing, wrong or outdated share", async () => {
  const complaint = async () => (await holdpoint("service", "serve", "policy")).stderr;
  cpSync(at("shares/chat"), at("service/share"), { recursive: true });
  expect(await complaint()).toContain("policy.json is missing. Mount the folder `policy`");
  const path = at("service/share/policy.json");
  cpSync(at("shares/chat/chat.json"), path);
  expect(await complaint()).toContain("belongs to chat");
  const share = JSON.parse(readFileSync(at("shares/policy/policy.json"), "utf8"));
  writeFileSync(path, JSON.stringify({ ...share, permissions: { ...share.permissions, publish: [] } }));
  expect(await complaint()).toContain("is from another version");
});

test("`setup secrets` makes them once, and will not write over the shares of lost ones", async () => {
  const files = ["secrets/secrets.json", "shares/nats/auth.conf", "shares/postgres/postgres.password"].map(at);
  const kept = () => files.map((path) => [readFileSync(path, "utf8"), statSync(path).mode & 0o777]);
  const before = kept();
  expect(await writeShares()).toMatchObject({ code: 0 });
  expect(kept()).toEqual(before);
  expect(before[2]).toEqual([expect.stringMatching(/^[0-9a-f]{48}$/), 0o600]);
  expect(readdirSync(at("shares/executor"))).toEqual(["executor.json"]);
  expect(readFileSync(at("shares/executor/executor.json"), "utf8")).not.toContain("PRIVATE KEY");

  renameSync(at("secrets"), at("aside"));
  expect((await writeShares()).stderr).toContain("holds shares of other secrets");
});
