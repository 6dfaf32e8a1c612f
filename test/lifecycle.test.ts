import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { descendantsOf, survivors } from "./support/processes.ts";
import { type RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const stack = new Stack({ files: { "src/a.ts": "a\n", "lib/b.ts": "b\n", "notes.txt": "old\n" } });
let agent: RawAgent;
beforeAll(async () => {
  await stack.up();
  agent = await stack.addAgent("builder");
});
afterAll(() => stack.dispose());

const family = () => [stack.process.child.pid, ...descendantsOf(stack.process.child.pid).map(({ pid }) => pid)];

function listeningAddresses(pids: number[]) {
  const sockets = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
      try {
        return /socket:\[(\d+)\]/.exec(readlinkSync(`/proc/${pid}/fd/${fd}`))?.[1] ?? [];
      } catch {
        return [];
      }
    }),
  );
  return ["/proc/net/tcp", "/proc/net/tcp6"]
    .filter(existsSync)
    .flatMap((table) => readFileSync(table, "utf8").trim().split("\n"))
    .map((line) => line.trim().split(/\s+/))
    .filter((columns) => columns[3] === "0A" && sockets.includes(columns[9]))
    .map((columns) => columns[1].split(":")[0]);
}

test("one `up` holds its folder, and listens on loopback alone", async () => {
  const second = await stack.cli("up", "--port", "0");
  expect(second.code).toBe(1);
  expect(second.stderr).toContain(`Another \`holdpoint up\` is running on ${stack.stateDir}`);
  expect(second.stdout + second.stderr).not.toContain("ready");
  expect(new Set(listeningAddresses(family()))).toEqual(new Set(["0100007F"]));
});

test("Ctrl-C leaves nothing running; a copy of the state folder is then a whole backup, and stays whole when its keys are rotated", async () => {
  await agent.run("edit", "echo new > notes.txt && echo done");
  await agent.reaches("edit", "succeeded");
  await agent.run("waiting", "rm -rf lib");
  await agent.reaches("waiting", "pending");
  const pids = family();
  expect(pids.length).toBeGreaterThan(2);
  expect(await stack.process.stop("SIGINT")).toMatchObject({ code: 0, stderr: "" });
  await expect.poll(() => survivors(pids), PATIENTLY).toEqual([]);

  const backup = `${stack.stateDir}.backup`;
  cpSync(stack.stateDir, backup, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
  rmSync(stack.stateDir, { recursive: true });
  renameSync(backup, stack.stateDir);
  for (const step of ["add", "use", "retire"]) expect(await stack.json("setup", "keys", step)).toEqual({ step });
  await stack.up();
  agent = await stack.connect(agent.credentials);

  expect((await agent.settled("edit")).result.stdout).toBe("done\n");
  expect((await stack.cli("undo", "edit")).code).toBe(0);
  expect(stack.read("notes.txt")).toBe("old\n");
  expect((await stack.cli("approve", "waiting")).code).toBe(0);
  expect((await agent.settled("waiting")).state).toBe("succeeded");
  expect(existsSync(stack.path("lib"))).toBe(false);
  expect(await stack.eventTypes("edit")).toEqual(expect.arrayContaining(["proposed", "finished"]));
  expect((await stack.cli("audit", "verify")).code).toBe(0);
});

test("after SIGKILL of everything, a pending request can be approved and runs once; a run cut short is not repeated", async () => {
  await agent.run("survivor", "rm -rf src && echo ran >> count.txt");
  await agent.reaches("survivor", "pending");
  await agent.run("cut", "sleep 600");
  await agent.reaches("cut", "running");

  await stack.kill();
  expect((await stack.cli("pending")).stderr).toContain("not running");
  await stack.up();
  agent = await stack.connect(agent.credentials);

  expect(await stack.json("pending")).toMatchObject([{ id: "survivor" }]);
  expect((await stack.cli("approve", "survivor")).code).toBe(0);
  expect((await agent.settled("survivor")).state).toBe("succeeded");
  expect(stack.read("count.txt")).toBe("ran\n");
  expect(existsSync(stack.path("src"))).toBe(false);
  for (const once of ["proposed", "requested", "approved", "started", "ended"]) {
    const found = async () => (await stack.eventTypes("survivor")).filter((type) => type === once);
    await expect.poll(found, PATIENTLY).toEqual([once]);
  }

  expect((await agent.settled("cut")).state).toBe("unknown");
  // Events that were on their way at the kill come again later, and so in any order.
  const recorded = async () => (await stack.eventTypes("cut")).sort();
  await expect.poll(recorded, PATIENTLY).toEqual(["alert", "decided", "ended", "proposed", "started"]);
  expect((await stack.cli("audit", "verify")).code).toBe(0);
});

test("servers that die are started again, and replicas share the work", async () => {
  await agent.propose({ id: "held", action: shell("kubectl delete pod web") });
  for (const server of ["nats-server", "temporal"] as const) process.kill(stack.serverPid(server), "SIGKILL");
  await expect.poll(() => stack.process.output.stderr, PATIENTLY).toMatch(/nats-server ended/);
  await expect.poll(async () => (await stack.http(undefined, "GET", "/readyz")).status, PATIENTLY).toBe(200);
  await stack.cli("approve", "held");
  expect((await agent.settled("held")).state).toBe("approved");

  const replicas = await Promise.all(["classifier", "policy", "executor"].map((service) => stack.serve(service)));
  const ids = Array.from({ length: 8 }, (_, index) => `job${index}`);
  await Promise.all([...ids, ...ids, ...ids].map((id) => agent.run(id, `echo x >> ${id}.txt`)));
  for (const id of ids) {
    expect((await agent.settled(id)).state).toBe("succeeded");
    expect(stack.read(`${id}.txt`)).toBe("x\n");
  }
  await Promise.all(replicas.map((replica) => replica.stop()));
});

test("SIGKILL of `up` alone leaves nothing running", async () => {
  const pids = family();
  expect(pids.length).toBeGreaterThan(2);
  await stack.process.stop("SIGKILL");
  await expect.poll(() => survivors(pids), PATIENTLY).toEqual([]);
});

test("a start that cannot work says why, and leaves nothing running", async () => {
  const stack = new Stack();
  onTestFinished(() => stack.dispose());
  const refusal = async (args: string[], env = {}) => {
    const { code, stderr } = await stack.spawn(["up", "--port", "0", ...args], { env }).finished;
    expect(code).not.toBe(0);
    return stderr;
  };
  expect(await refusal(["--workspace", "missing"])).toContain("is not a folder");
  expect(await refusal(["--workspace", homedir()])).toContain("home folder");
  expect(await refusal(["--workspace", stack.root])).toContain("Holdpoint's own state");
  expect(await refusal([], { HOLDPOINT_NATS_SERVER: "/no/such/program" })).toContain("HOLDPOINT_NATS_SERVER");
  writeFileSync(stack.policyFile, "safety: { levle: strict }");
  expect(await refusal(["--policy", stack.policyFile])).toContain("levle");
});
