import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BWRAP } from "../../../test/support/sandbox.ts";
import { orElse } from "./contain/processes.ts";

test("no bubblewrap is left when a process is killed while its sandboxes start", async () => {
  const home = mkdtempSync(join(tmpdir(), "holdpoint-reaper-"));
  const left = () =>
    readdirSync("/proc").filter((pid) =>
      orElse(() => readFileSync(`/proc/${pid}/environ`, "utf8"), "").includes(`STARTED_BY=${home}\0`),
    );
  onTestFinished(() => {
    for (const pid of left()) orElse(() => process.kill(Number(pid), "SIGKILL"), false);
    rmSync(home, { recursive: true });
  });
  const { signal } = spawnSync(process.execPath, ["--import", "tsx", "test/support/dying-starter.ts", BWRAP], {
    env: { PATH: process.env.PATH, HOME: home, STARTED_BY: home },
    stdio: "ignore",
  });
  expect(signal).toBe("SIGKILL");
  await expect.poll(left, { timeout: 15_000 }).toEqual([]);
});
