import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { connect } from "./connect.ts";

const state = mkdtempSync(join(tmpdir(), "holdpoint-connect-"));
vi.stubEnv("HOLDPOINT_DIR", state);
for (const name of ["HOLDPOINT_URL", "HOLDPOINT_TOKEN", "HOLDPOINT_POLICY"]) vi.stubEnv(name, undefined);
afterAll(() => rmSync(state, { recursive: true }));

test.each([
  [{}, /not running.*holdpoint up/],
  [{ httpUrl: "gateway:8080", token: "t" }, /not a gateway's URL/],
  [{ httpUrl: "https://gateway.invalid" }, /no token/],
])("connecting with %j fails at once, since retrying could not help", async (options, message) => {
  await expect(connect(options)).rejects.toThrow(message);
});

test("a string is a shell command, and what is no action is refused in words", async () => {
  const client = await connect({ local: true });
  expect(await client.propose("sudo ls")).toMatchObject({ state: "blocked" });
  await expect(client.guard(() => 1, { describe: () => "sudo ls" })()).rejects.toThrow("blocked");
  for (const ask of [client.propose(undefined), client.run(null)])
    await expect(ask).rejects.toMatchObject({ code: "invalid_request" });
});
