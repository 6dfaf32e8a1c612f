import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { parseObject, readText } from "#client/state";
import { HoldpointError } from "#protocol";
import { createPrivate, hasCode, readStateFile, writePrivate } from "../state-folder.ts";

const CLAIM_VERSION = 1;
const CLAIM_CHECK_MS = 2000;
const STOPPING_MS = 120_000;

const runningSchema = z.object({
  httpUrl: z.string(),
  /** The settings that `up` worked out, for a `serve` that joins it. */
  settings: z.record(z.string(), z.string()),
});
export type Running = z.infer<typeof runningSchema>;

const claimSchema = z.object({
  version: z.literal(CLAIM_VERSION),
  pid: z.int(),
  birth: z.string(),
  running: runningSchema.optional(),
});
type Claim = z.infer<typeof claimSchema>;

/** Tells a process from a later one with the same id. Nothing, where it has ended. */
function birthOf(pid: number): string | undefined {
  if (!existsSync("/proc/self/stat")) {
    const ps = spawnSync("ps", ["-o", "lstart=", "-p", String(pid)], {
      encoding: "utf8",
      env: { PATH: "/bin", TZ: "UTC" },
    });
    return ps.stdout?.trim() || undefined;
  }
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
    return state === "Z" ? undefined : `${boot}/${fields[18]}`;
  } catch {
    return undefined;
  }
}

// Claims are numbered and the highest counts, so taking over from a dead process is one exclusive create.
const claimPath = (stateDir: string, turn: number): string => join(stateDir, "run", `${turn}.json`);

async function lastTurn(stateDir: string): Promise<number> {
  const names = await readdir(join(stateDir, "run")).catch((error: unknown) =>
    hasCode(error, "ENOENT") ? [] : Promise.reject(error),
  );
  return Math.max(0, ...names.map((name) => Number(/^(\d+)\.json$/.exec(name)?.[1] ?? 0)));
}

/** A power cut can leave a claim empty or cut short. Its process has ended too. */
async function readClaim(stateDir: string, turn: number): Promise<Claim | undefined> {
  const path = claimPath(stateDir, turn);
  return parseObject(readText(path) ?? "") && readStateFile(path, claimSchema);
}

async function liveClaim(stateDir: string, turn: number): Promise<Claim | undefined> {
  const claim = await readClaim(stateDir, turn);
  return claim && birthOf(claim.pid) === claim.birth ? claim : undefined;
}

/** The `up` that serves this state folder, if one does. */
export async function findRunning(stateDir: string): Promise<Running | undefined> {
  return (await liveClaim(stateDir, await lastTurn(stateDir)))?.running;
}

/** Takes the state folder for as long as this process lives. Returns a function that announces it as ready. */
export async function claimStateFolder(stateDir: string): Promise<(running: Running) => Promise<void>> {
  const mine: Claim = { version: CLAIM_VERSION, pid: process.pid, birth: birthOf(process.pid) ?? "" };
  for (;;) {
    const turn = await lastTurn(stateDir);
    const holder = await liveClaim(stateDir, turn);
    if (holder) {
      const where = `process ${holder.pid}${holder.running ? `, ${holder.running.httpUrl}` : ""}`;
      const next = "Use that one, stop it, or set HOLDPOINT_DIR to another folder.";
      throw new HoldpointError("conflict", `Another \`holdpoint up\` is running on ${stateDir} (${where}). ${next}`);
    }
    const path = claimPath(stateDir, turn + 1);
    if (!(await createPrivate(path, JSON.stringify(mine))) || (await lastTurn(stateDir)) !== turn + 1) continue;
    await rm(claimPath(stateDir, turn), { force: true });
    return async (running) => {
      const text = JSON.stringify({ ...mine, running });
      await writePrivate(path, text);
      await rm(join(stateDir, "down"), { force: true });
      // Without it no command finds this process, and a second one would open the same stores.
      const putBack = async (): Promise<void> => {
        if (existsSync(join(stateDir, "secrets.json")) && readText(path) !== text) await writePrivate(path, text);
      };
      setInterval(() => putBack().catch(() => undefined), CLAIM_CHECK_MS).unref();
    };
  }
}

/** Does work that no `up` may run beside. */
export async function whileStopped<Result>(stateDir: string, work: () => Promise<Result>): Promise<Result> {
  if (await findRunning(stateDir)) {
    const cause = "Holdpoint is running, and its stores can only be copied while they are at rest.";
    throw new HoldpointError("conflict", `${cause} Stop \`holdpoint up\` with Ctrl-C or SIGTERM, and run this again.`);
  }
  const hadServed = existsSync(join(stateDir, "run"));
  await claimStateFolder(stateDir);
  try {
    return await work();
  } finally {
    // Hooks deny while this folder is there.
    if (!hadServed) await rm(join(stateDir, "run"), { recursive: true, force: true });
  }
}

/** Stops the `up` that serves this state folder, and lets hooks go on without one. Returns whether one was running. */
export async function releaseStateFolder(stateDir: string): Promise<boolean> {
  const holder = await liveClaim(stateDir, await lastTurn(stateDir));
  if (holder) process.kill(holder.pid, "SIGTERM");
  for (const giveUp = Date.now() + STOPPING_MS; holder && birthOf(holder.pid) === holder.birth; await sleep(100)) {
    if (Date.now() > giveUp)
      throw new HoldpointError("unavailable", `Process ${holder.pid} has not stopped. End it, and run this again.`);
  }
  // Empty, so that it fits on a full disk.
  if (existsSync(join(stateDir, "nats"))) await writePrivate(join(stateDir, "down"), "");
  await rm(join(stateDir, "run"), { recursive: true, force: true });
  return holder !== undefined;
}
