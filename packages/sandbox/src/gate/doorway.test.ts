import { spawnSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { survivors } from "../../../../test/support/processes.ts";
import { doorway } from "./doorway.ts";

/** Asks for sockets, and dies without taking them. */
const GATE = `
  const options = { stdio: ["ignore", "ignore", "ignore", "ipc"], env: { ENDS_ITSELF: "1" } };
  const child = require("node:child_process").spawn(process.execPath, ["-e", process.argv[1]], options);
  child.once("message", () => {
    require("node:fs").writeSync(1, String(child.pid));
    for (const id of [1, 2]) child.send({ id, to: "listen", host: "127.0.0.1", port: 0 });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    process.kill(process.pid, "SIGKILL");
  });`;

test("it ends with a gate that dies while a socket is on its way", async () => {
  const pid = Number(spawnSync(process.execPath, ["-e", GATE, `(${doorway})()`]).stdout);
  expect(pid).toBeGreaterThan(0);
  onTestFinished(() => void (survivors([pid]).length > 0 && process.kill(pid, "SIGKILL")));
  await expect.poll(() => survivors([pid]), { timeout: 10_000 }).toEqual([]);
});
