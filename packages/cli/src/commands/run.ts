import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { HoldpointError, isSettled, type Proposal, type Status, visible } from "#protocol";
import { commandLine } from "../command-line.ts";
import { Gateway } from "../gateway-client.ts";
import { colours, EXIT, errorColours, print, printJson, wantsJson } from "../output.ts";
import { renderStatus } from "../render.ts";

/** Longer than one wait at the gateway, which may have been under way when it went down. */
const OUTAGE_MS = 120_000;
const INTERRUPTED = 130;

interface RunOptions {
  wait: boolean;
  id?: string;
  session?: string;
  reason?: string;
}

export function addRunCommands(program: Command): void {
  program
    .command("run")
    .summary("run a command through Holdpoint, as an agent")
    .description(
      "Propose a command, wait for it to run, and pass on its output and exit code. Exits 4 if it may not run.",
    )
    .usage("[options] -- COMMAND")
    .argument("<command...>")
    .option("--no-wait", "return with the decision; exits 3 if it waits for approval")
    .option("--id <id>", "the proposal's id: running it again never acts twice")
    .option("--session <id>", "the agent session that it belongs to")
    .option("--reason <text>", "why, for the approver")
    .action(run);

  program
    .command("status")
    .description("show where a proposal stands")
    .argument("<id>")
    .option("--wait", "wait until it has settled")
    .option("--agent <name>", "whose proposal, where several agents chose this id")
    .action(async (id: string, { wait, agent }: { wait?: boolean; agent?: string }, command: Command) => {
      const gateway = await Gateway.as("operator");
      const first = await gateway.json<Status>("GET", statusPath(id), { query: { agent } });
      const status = wait ? await follow("operator", first) : first;
      print(command, status, () => {
        const output = visible(`${status.result?.stdout ?? ""}${status.result?.stderr ?? ""}`).trimEnd();
        return `${renderStatus(status, colours)}${output && `\n\n${output}`}`;
      });
    });
}

const statusPath = (id: string): string => `/v1/proposals/${encodeURIComponent(id)}`;

async function run(
  args: string[],
  { wait, id = randomUUID(), session, reason }: RunOptions,
  command: Command,
): Promise<void> {
  const gateway = await Gateway.as("agent");
  const action = { kind: "shell", command: commandLine(args) } as const;
  const proposal: Proposal = { id, session, reason, execute: true, action, context: { cwd: process.cwd() } };
  let status = await gateway.json<Status>("POST", "/v1/proposals", { body: proposal });
  if (wait) {
    // A request that nobody waits for any more should not run when it is approved later.
    process.once("SIGINT", () => {
      const cancelled = gateway.fetch("POST", `${statusPath(id)}/cancel`);
      void cancelled.finally(() => process.exit(INTERRUPTED));
    });
    status = await follow("agent", status, announceWait);
  }
  if (wantsJson(command)) printJson(status);
  else if (status.result) passOn(status.result);
  else if (wait) console.error(renderStatus(status, errorColours));
  else console.log(renderStatus(status, colours));
  process.exitCode = exitCodeOf(status);
}

function announceWait(status: Status): void {
  console.error(`${renderStatus(status, errorColours)}\n  Waiting. To answer: holdpoint approve ${status.id}`);
}

/** Waits until a proposal has settled, through a restart of the gateway too. */
async function follow(
  identity: "agent" | "operator",
  first: Status,
  onPending?: (status: Status) => void,
): Promise<Status> {
  let status = first;
  let announced = false;
  let lastHeard = Date.now();
  while (!isSettled(status)) {
    if (status.state === "pending" && !announced) onPending?.(status);
    announced ||= status.state === "pending";
    try {
      const query = { agent: status.agent, wait: announced ? true : 1 };
      status = await (await Gateway.as(identity)).json<Status>("GET", statusPath(status.id), { query });
      lastHeard = Date.now();
    } catch (error) {
      const isOutage = error instanceof HoldpointError && error.code === "unavailable";
      if (!isOutage || Date.now() - lastHeard > OUTAGE_MS) throw error;
      await sleep(500);
    }
  }
  return status;
}

/** On a terminal, the command's output cannot restyle or rewrite the screen. A pipe gets it unchanged. */
function passOn({ stdout, stderr, truncated }: NonNullable<Status["result"]>): void {
  process.stdout.write(process.stdout.isTTY ? visible(stdout) : stdout);
  process.stderr.write(process.stderr.isTTY ? visible(stderr) : stderr);
  if (truncated) console.error("holdpoint: output beyond the limit was dropped.");
}

function exitCodeOf({ state, verdict, result }: Status): number {
  if (result) return result.exitCode;
  if (state === "failed" || state === "unknown") return EXIT.failure;
  if (state === "allowed" || state === "approved") return EXIT.ok;
  if (state === "running" || state === "pending") return verdict === "allow" ? EXIT.ok : EXIT.ask;
  return EXIT.block;
}
