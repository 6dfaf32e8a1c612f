import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { cacheDir } from "#client/search-path";
import { installersFor } from "../packages/cli/src/programs/installers.ts";
import { obtainSandbox } from "../packages/cli/src/programs/obtain.ts";
import prepare from "../test/support/global-setup.ts";
import { installOnDemand } from "./on-demand.ts";

/** pi needs Node 22.19. Returns the folder that holds `bin/node`. */
async function nodeForPi(): Promise<string> {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return dirname(dirname(process.execPath));
  const folder = join(cacheDir(), "on-demand", "node-24");
  if (existsSync(join(folder, "env/bin/node"))) return join(folder, "env");
  const [conda] = installersFor("node", { setting: "", advice: "", conda: "nodejs=24" });
  if (!conda) throw new Error("pi needs Node 22.19. Run this with a newer Node, or install micromamba to fetch one.");
  mkdirSync(folder, { recursive: true });
  return dirname(dirname(await conda.install(folder)));
}

/** CI plays one incident through each of the first three hosts, and has no time to fetch the rest. */
const isShort = process.argv.includes("in short");

const HOSTS = {
  "@anthropic-ai/claude-agent-sdk": "0.3.358",
  "@google/gemini-cli": "0.72.0",
  "@openai/codex": "0.177.3",
  zod: "^4",
};
const FRAMEWORKS_AND_SERVERS = {
  "@langchain/core": "^1",
  "@modelcontextprotocol/server-everything": "2026.8.31",
  "@modelcontextprotocol/server-filesystem": "2026.8.31",
  "@openai/agents": "0.20.0",
  ai: "6.0.347",
  langchain: "1.6.7",
};

const tools = installOnDemand(isShort ? HOSTS : { ...HOSTS, ...FRAMEWORKS_AND_SERVERS });
const moreHosts = isShort
  ? undefined
  : installOnDemand({
      "@earendil-works/pi-coding-agent": "1.11.0",
      "@github/copilot": "1.0.102",
      "opencode-ai": "1.19.5",
    });
const newerNode = isShort ? undefined : await nodeForPi();
await prepare();

const bwrap = await obtainSandbox();
if (!bwrap) throw new Error("These tests need Linux and bubblewrap, to cut the hosts off from the network.");

// The incidents use the packed client, as an ordinary user. In /mnt that user can read it, and it is no temporary folder.
const scratch = mkdtempSync(join(tmpdir(), "holdpoint-hosts-"));
try {
  chmodSync(scratch, 0o755);
  const packed = execFileSync("npm", ["run", "--silent", "pack:client", "--", scratch], { encoding: "utf8" }).trim();
  execFileSync("npm", [
    "install",
    "--prefix",
    join(scratch, "client"),
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
    packed,
  ]);
  const shown = ["--bind", scratch, "/mnt", "--bind", tools, "/mnt/tools"];
  if (moreHosts && newerNode) shown.push("--bind", moreHosts, "/mnt/more-hosts", "--ro-bind", newerNode, "/mnt/node");
  // Everything is fetched by now. From here on there is only loopback.
  const isolated = ["--dev-bind", "/", "/", ...shown, "--unshare-net", "--die-with-parent"];
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "test/hosts/vitest.config.ts"];
  const { status } = spawnSync(bwrap, [...isolated, process.execPath, ...vitest, ...process.argv.slice(2)], {
    stdio: "inherit",
    env: { ...process.env, TEST_MORE_HOSTS: moreHosts ? "/mnt/more-hosts" : "", TEST_TOOLS: "/mnt/tools" },
  });
  process.exitCode = status ?? 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
