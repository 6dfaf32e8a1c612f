// Times the hook as a whole process, beside `node -e 0` and cc-safety-net's hook.
// Usage: npm run bench:hook [-- FILE], with a file of labelled cases
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { installOnDemand } from "../scripts/on-demand.ts";
import { parseCases } from "./accuracy-score.ts";

const TARGET = 1.75;
const ROUNDS = 100;

interface Case {
  name: string;
  args: string[];
  /** Of several, each round takes the next. */
  command?: string | string[];
  event?: string;
  /** What it must print, so that a hook which fails quickly is not taken for a quick one. */
  prints?: RegExp;
}

execFileSync("npm", ["run", "--silent", "build", "--", "--if-stale"], { stdio: "inherit" });
const rival = join(installOnDemand({ "cc-safety-net": "2.4.5" }), "node_modules/.bin/cc-safety-net");
const scratch = mkdtempSync(join(tmpdir(), "holdpoint-bench-"));
const [project, policy] = [join(scratch, "project"), join(scratch, "policy.yaml")];
for (const folder of ["home", "project/src"]) mkdirSync(join(scratch, folder), { recursive: true });
writeFileSync(join(project, "src/a.ts"), "a\n");
writeFileSync(policy, "rules:\n  - { id: no-push, match: { kind: git.push }, verdict: block }\n");
const AUTHOR = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"];
for (const args of [
  ["init", "--quiet"],
  ["add", "."],
  [...AUTHOR, "commit", "--quiet", "--message", "Start"],
])
  execFileSync("git", args, { cwd: project });

// Settings such as NODE_EXTRA_CA_CERTS slow every start of Node alike, which would flatter the ratios.
const env = { PATH: process.env.PATH, HOME: join(scratch, "home"), HOLDPOINT_DIR: join(scratch, "state") };
const holdpoint = resolve("dist/holdpoint.js");
const hook = [holdpoint, "hook", "claude-code"];
const local = [...hook, "--local"];
const file = process.argv[2] ?? "bench/cases/everyday.jsonl";
const commands = parseCases(readFileSync(file, "utf8"), file).flatMap(({ action }) =>
  action.kind === "shell" ? [action.command] : [],
);
const SAMPLE = Array.from({ length: ROUNDS }, (_, at) => commands[Math.floor((at * commands.length) / ROUNDS)] ?? "");
const ANY_ANSWER = /^$|"permissionDecision"/;
const PIPELINE = "grep -rn TODO src | sort | head -20 > /tmp/todo.txt";
const AS_INSTALLED: Case[] = [
  { name: "the file's commands", args: local, command: SAMPLE, prints: ANY_ANSWER },
  { name: "git status", args: local, command: "git status" },
  { name: "after git status has run", args: local, command: "git status", event: "PostToolUse" },
  { name: "a pipeline", args: local, command: PIPELINE },
  { name: "git status, policy file", args: [...local, "--policy", policy], command: "git status" },
  { name: "git reset --hard", args: local, command: "git reset --hard", prints: /"ask"/ },
  { name: "git status, with a server", args: hook, command: "git status" },
];
const CASES: Case[] = [
  { name: "node -e 0", args: ["-e", "0"] },
  ...AS_INSTALLED,
  // What the calls cost that find no standby, as the first two do.
  ...AS_INSTALLED.map((each) => ({ ...each, name: `no standby: ${each.name}`, args: [...each.args, "--no-standby"] })),
  {
    name: "cc-safety-net: the file's commands",
    args: [rival, "hook", "--coding-cli"],
    command: SAMPLE,
    prints: ANY_ANSWER,
  },
  { name: "cc-safety-net: git status", args: [rival, "hook", "--coding-cli"], command: "git status" },
  {
    name: "cc-safety-net: git reset --hard",
    args: [rival, "hook", "--coding-cli"],
    command: "git reset --hard",
    prints: /"deny"/,
  },
];

function time({ name, args, command, event = "PreToolUse", prints = /^$/ }: Case, round: number): number {
  const call = {
    hook_event_name: event,
    session_id: args.join(" "),
    tool_use_id: randomUUID(),
    cwd: project,
    tool_name: "Bash",
    tool_input: { command: Array.isArray(command) ? command[round] : command },
  };
  const start = performance.now();
  const run = spawnSync(process.execPath, args, {
    cwd: project,
    env,
    encoding: "utf8",
    input: command && JSON.stringify(call),
  });
  const elapsed = performance.now() - start;
  if (run.status !== 0 || run.stderr.includes("could not record") || !prints.test(run.stdout))
    throw new Error(`${name} gave the wrong answer: ${run.stdout}${run.stderr}`);
  return elapsed;
}

const median = (times: number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1] ?? Number.NaN;

const server = spawn(process.execPath, [holdpoint, "up", "--json", "--port", "0", "--workspace", project], {
  env: { ...process.env, HOLDPOINT_DIR: env.HOLDPOINT_DIR },
  stdio: ["ignore", "pipe", "inherit"],
});
const closed = once(server, "close");
try {
  await Promise.race([once(server.stdout, "data"), closed]);
  // The first use of each part of the hook writes its code cache, and the second call starts a standby.
  for (const each of CASES) for (const round of Array.isArray(each.command) ? SAMPLE.keys() : [0, 1]) time(each, round);
  // Cases take turns, so that a change in the machine's load falls on all alike.
  const rounds = Array.from({ length: ROUNDS }, (_, round) => CASES.map((each) => time(each, round)));
  const medians = CASES.map((_, index) => median(rounds.map((round) => round[index] ?? Number.NaN)));
  for (const [index, each] of CASES.entries()) {
    const ms = medians[index] ?? Number.NaN;
    const ratio = ms / (medians[0] ?? Number.NaN);
    const isOver = AS_INSTALLED.includes(each) && ratio > TARGET;
    console.log(
      `${each.name.padEnd(40)}${ms.toFixed(1).padStart(7)} ms  ${ratio.toFixed(2)}×${isOver ? `  over ${TARGET}` : ""}`,
    );
    if (isOver) process.exitCode = 1;
  }
} finally {
  server.kill();
  await closed;
  rmSync(scratch, { recursive: true, force: true });
}
