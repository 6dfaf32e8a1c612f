// What the gate costs, beside a direct connection to the same TLS server. Run it with `npm run bench:gate`.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { startIsland } from "../test/gate/island.ts";
import { addHttpAgent } from "../test/support/approvers.ts";
import { descendantsOf } from "../test/support/processes.ts";
import { BWRAP, putFiles } from "../test/support/sandbox.ts";
import { Stack } from "../test/support/stack.ts";

const ROUNDS = 5;
const POLICY = "rules: [{id: api, match: {kind: shell.network, host: api.example.com}, verdict: allow}]\n";
/** Prints one figure: MB a second, or the median milliseconds of 1,000 requests on one connection. */
const CLIENT = `const [what, size] = process.argv.slice(2), https = require("https"), agent = new https.Agent({keepAlive: true});
const curl = ["-fsS", "-o", "/dev/null", "-w", "%{speed_download}", "https://api.example.com/large/" + size];
if (what === "download") console.log(require("child_process").execFileSync("curl", curl) / 1e6);
else (async () => { const times = [];
  for (let n = 0; n < 1000; n++) { const from = performance.now();
    await new Promise((done) => https.get("https://api.example.com/n" + n, {agent}, (r) => r.statusCode === 200 ? r.resume().on("end", done) : process.exit(1)));
    times.push(performance.now() - from) }
  console.log(times.sort((a, b) => a - b)[500]); agent.destroy() })()`;

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
const run = promisify(execFile);
const island = await startIsland();
const trust = { SSL_CERT_FILE: island.ca, CURL_CA_BUNDLE: island.ca, NODE_EXTRA_CA_CERTS: island.ca };
const home = mkdtempSync(join(tmpdir(), "holdpoint-bench-"));
const cwd = join(home, "project");
putFiles(home, { "project/client.js": CLIENT, "policy.yaml": POLICY });
const env = { PATH: process.env.PATH, HOME: home, HOLDPOINT_BWRAP: BWRAP, ...trust };
await run(
  process.execPath,
  [resolve("dist/holdpoint.js"), "install", "claude-code", "--no-standby", "--policy", join(home, "policy.yaml")],
  { cwd, env },
);
const settings = JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8"));
let peakMib = 0;

async function underHook(command: string): Promise<string> {
  const options = { cwd, env: { ...env, ...settings.env } };
  const hook = run("sh", ["-c", settings.hooks.PreToolUse[0].hooks[0].command], options);
  hook.child.stdin?.end(
    JSON.stringify({ hook_event_name: "PreToolUse", cwd, tool_name: "Bash", tool_input: { command } }),
  );
  await hook;
  const child = spawn(settings.env.CLAUDE_CODE_SHELL_PREFIX, [`eval '${command}' && pwd -P >| /dev/null`], options);
  const [printed] = await once(child.stdout, "data");
  const gate = descendantsOf(child.pid ?? 0).find(({ command }) => command[0] === "holdpoint-gate");
  peakMib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${gate?.pid}/status`, "utf8"))?.[1]) / 1024;
  child.stdin.end();
  await once(child, "exit");
  return String(printed);
}

const stack = await Stack.start({ policy: POLICY, files: { "client.js": CLIENT }, env: trust });
try {
  const agent = await addHttpAgent(stack, "bench");
  let runs = 0;
  const ways: Record<string, (command: string) => Promise<string>> = {
    direct: async (command) => (await run("sh", ["-c", command], { cwd, env })).stdout,
    hook: (command) => underHook(`${command}; cat`),
    async executor(command): Promise<string> {
      const id = `run-${runs++}`;
      await agent.propose(id, command, { execute: true });
      return (await agent.settled(id)).result.stdout;
    },
  };
  for (const [title, what] of Object.entries({
    "200 MiB download, MB/s": "download 200",
    "Small request, ms": "small",
  })) {
    const figures = new Map(Object.keys(ways).map((name): [string, number[]] => [name, []]));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, way] of Object.entries(ways))
        figures.get(name)?.push(Number(await way(`node client.js ${what}`)));
      island.forget();
    }
    console.log(title, [...figures].map(([name, values]) => `${name} ${median(values).toFixed(2)}`).join(", "));
  }
  for (const size of [1, 200, 2000]) {
    await ways.hook?.(`node client.js download ${size}`);
    console.log(`The gate's peak memory over ${size} MiB: ${peakMib.toFixed(0)} MiB`);
  }
} finally {
  await stack.dispose();
  await island.stop();
  rmSync(home, { recursive: true, force: true });
}
