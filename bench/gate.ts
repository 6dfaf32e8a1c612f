// What the gate costs, beside a direct connection to the same TLS server. Run it with `npm run bench:gate`.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { obtainSandbox } from "../packages/cli/src/programs/obtain.ts";
import { cacheDir } from "../packages/client/src/search-path.ts";
import { childrenOf, textOf } from "../packages/sandbox/src/gate/machine.ts";
import { REMOTE } from "../test/gate/addresses.ts";

const PROGRAM = resolve("dist/holdpoint.js");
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
const home = mkdtempSync(join(tmpdir(), "holdpoint-bench-"));
const [cwd, policy, cert, key] = [
  join(home, "project"),
  join(home, "policy.yaml"),
  join(home, "cert.pem"),
  join(home, "key.pem"),
];
mkdirSync(cwd);
writeFileSync(join(cwd, "client.js"), CLIENT);
writeFileSync(policy, POLICY);
const naming = ["-subj", "/CN=api.example.com", "-addext", "subjectAltName=DNS:api.example.com"];
await run("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...naming]);
const block = Buffer.alloc(2 ** 20, 1);
const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, ({ url = "" }, response) => {
  const count = Number(url.split("/large/")[1]);
  if (count)
    Readable.from(Array(count).fill(block)).pipe(response.writeHead(200, { "content-length": count * block.length }));
  else response.end("ok");
}).listen(443, REMOTE);

const trust = { SSL_CERT_FILE: cert, CURL_CA_BUNDLE: cert, NODE_EXTRA_CA_CERTS: cert };
const own = { HOLDPOINT_BWRAP: await obtainSandbox(), HOLDPOINT_CACHE: cacheDir() };
const env = { PATH: process.env.PATH, HOME: home, ...own, ...trust };
await run(PROGRAM, ["install", "claude-code", "--no-standby", "--policy", policy], { cwd, env });
const settings = JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8"));
let peakMib = 0;

/** The command waits at its end, so that its gate can be looked at. */
async function underHook(line: string): Promise<string> {
  const [command, options] = [`${line}; cat`, { cwd, env: { ...env, ...settings.env } }];
  const hook = run("sh", ["-c", settings.hooks.PreToolUse[0].hooks[0].command], options);
  hook.child.stdin?.end(
    JSON.stringify({ hook_event_name: "PreToolUse", cwd, tool_name: "Bash", tool_input: { command } }),
  );
  await hook;
  const child = spawn(settings.env.CLAUDE_CODE_SHELL_PREFIX, [`eval '${command}' && pwd -P >| /dev/null`], options);
  const [printed] = await once(child.stdout, "data");
  const statuses = childrenOf(child.pid ?? 0).map((pid) => textOf(`/proc/${pid}/status`));
  peakMib =
    Number(
      /holdpoint-gate.*VmHWM:\s*(\d+)/s.exec(statuses.find((text) => text.includes("holdpoint-gate")) ?? "")?.[1],
    ) / 1024;
  child.stdin.end();
  await once(child, "exit");
  return String(printed);
}

const served = { cwd, env: { ...env, HOLDPOINT_DIR: join(home, "server") } };
const up = spawn(PROGRAM, ["up", "--json", "--port", "0", "--workspace", cwd, "--policy", policy], {
  ...served,
  stdio: ["ignore", "pipe", "inherit"],
});
try {
  await once(up.stdout, "data");
  const ways: Record<string, (command: string) => Promise<string>> = {
    direct: async (command) => (await run("sh", ["-c", command], { cwd, env })).stdout,
    "hook, no server": underHook,
    executor: async (command) => (await run(PROGRAM, ["run", "--", ...command.split(" ")], served)).stdout,
  };
  for (const [title, what] of Object.entries({
    "200 MiB download, MB/s:": "download 200",
    "Small request, ms:": "small",
  })) {
    const figures = new Map(Object.keys(ways).map((name): [string, number[]] => [name, []]));
    for (let round = 0; round < ROUNDS; round++)
      for (const [name, way] of Object.entries(ways))
        figures.get(name)?.push(Number(await way(`node client.js ${what}`)));
    console.log(title, [...figures].map(([name, values]) => `${name} ${median(values).toFixed(2)}`).join("; "));
  }
  for (const size of [1, 200, 2000]) {
    await underHook(`node client.js download ${size}`);
    console.log(`The gate's peak memory over ${size} MiB: ${peakMib.toFixed(0)} MiB`);
  }
} finally {
  up.kill();
  await once(up, "exit");
  server.close();
  rmSync(home, { recursive: true, force: true });
}
