import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { asText, readInput } from "#client/run/input";
import { commandLine } from "#client/run/options";
import {
  HoldpointError,
  isSettled,
  isWithin,
  type LiveOutput,
  type Proposal,
  type ProposalRow,
  type State,
  type Status,
  type StoredBytes,
  visible,
} from "#protocol";
import { Gateway } from "../gateway-client.ts";
import { colours, EXIT, errorColours, inline, print, printJson, wantsJson } from "../output.ts";
import { renderStatus } from "../render.ts";
import { addRunOptions } from "./run-options.ts";
import { RunOutput } from "./run-output.ts";

/** How long the gateway may be down before waiting is given up. */
const OUTAGE_MS = 120_000;
const INTERRUPTED = 130;
const OUTPUT_POLL_SECONDS = 0.25;
/** The audit service waits up to five seconds for events that are on their way. */
const AUDIT_MS = 8000;
const UNDOABLE: State[] = ["succeeded", "failed", "cancelled", "unknown"];
const UNDONE = {
  whole: "It has since been undone.",
  partly: "It has since been partly undone.",
  unknown: "The audit record did not say whether it has been undone.",
};

interface RunOptions {
  wait: boolean;
  id?: string;
  session?: string;
  reason?: string;
  cwd?: string;
  stdin?: boolean;
}

export function addRunCommands(program: Command): void {
  addRunOptions(program.command("run")).action(run);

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
      const undone = await undoneOf(gateway, status);
      print(command, { ...status, undone }, () => {
        const output = visible(`${status.result?.stdout ?? ""}${status.result?.stderr ?? ""}`).trimEnd();
        const since = undone ? `\n  ${UNDONE[undone]} See: holdpoint audit explain ${status.id}` : "";
        return `${renderStatus(status, colours)}${since}${output && `\n\n${output}`}`;
      });
    });
}

/** A final status never changes, so only the audit record tells of a later undo. */
async function undoneOf(
  gateway: Gateway,
  { agent, id, state, execution }: Status,
): Promise<keyof typeof UNDONE | undefined> {
  if (!(execution?.startedAt || execution?.impact) || !UNDOABLE.includes(state)) return undefined;
  const request = { query: { agent }, silenceMs: AUDIT_MS };
  return gateway.json<ProposalRow>("GET", `/v1/audit/proposals/${encodeURIComponent(id)}`, request).then(
    ({ undone }) => undone || undefined,
    // An agent's own token does not open the record.
    (error: HoldpointError) => (error.code === "forbidden" ? undefined : "unknown"),
  );
}

const statusPath = (id: string): string => `/v1/proposals/${encodeURIComponent(id)}`;

async function run(
  args: string[],
  { wait, id = randomUUID(), session, reason, cwd: named = ".", stdin: wantsInput }: RunOptions,
  command: Command,
): Promise<void> {
  const gateway = await Gateway.as("agent");
  const input = await readInput(wantsInput);
  const action = {
    kind: "shell",
    command: commandLine(args),
    stdin: input && (asText(input) ?? (await gateway.json<StoredBytes>("PUT", "/v1/inputs", { body: input }))),
  } as const;
  const cwd = resolve(named);
  const proposal: Proposal = { id, session, reason, execute: true, action, context: { cwd } };
  let status = await gateway.json<Status>("POST", "/v1/proposals", { body: proposal });
  const workspace = status.execution?.workspace;
  if (workspace && !isWithin(cwd, workspace) && !(await isInWorktreeOf(workspace, cwd))) {
    console.error(`holdpoint: acting in the workspace ${inline(workspace)}`);
  }
  const output = new RunOutput();
  if (wait) {
    // A request that nobody waits for any more should not run when it is approved later.
    process.once("SIGINT", () => {
      const cancelled = gateway.json("POST", `${statusPath(id)}/cancel`);
      void cancelled.finally(() => process.exit(INTERRUPTED));
    });
    const onPending = (pending: Status): void => {
      announceWait(pending);
      void import("#client/notify").then(({ notifyDesktop }) => notifyDesktop(pending, gateway.url));
    };
    status = await follow("agent", status, onPending, wantsJson(command) ? undefined : output);
  }
  const edit = status.approval?.edit;
  if (edit) console.error(`holdpoint: ${inline(edit.by)} replaced the command with: ${inline(edit.summary)}`);
  if (wantsJson(command)) printJson(status);
  else if (status.result) await output.finish(status.result, (stream) => rawOutput(status.id, stream));
  else if (wait) console.error(renderStatus(status, errorColours));
  else console.log(renderStatus(status, colours));
  process.exitCode = exitCodeOf(status) || (output.isWhole ? EXIT.ok : EXIT.failure);
}

async function isInWorktreeOf(workspace: string, cwd: string): Promise<boolean> {
  const { areLinked, findWorkspace } = await import("#facts");
  return areLinked(await findWorkspace(cwd), workspace);
}

async function rawOutput(id: string, stream: string): Promise<Buffer> {
  return buffer(await (await Gateway.as("agent")).open("GET", `${statusPath(id)}/output/${stream}`));
}

function announceWait(status: Status): void {
  const { impact: measured, unmeasured } = status.execution ?? {};
  const impact = inline(measured ?? `Impact not measured${unmeasured ? `. ${unmeasured.replace(/\.$/, "")}` : ""}`);
  const review = status.execution?.counts ? ` To see the changes: holdpoint diff ${status.id}` : "";
  console.error(
    `${renderStatus(status, errorColours)}\n  ${impact}.\n  Waiting. To answer: holdpoint approve ${status.id}${review && `\n ${review}`}`,
  );
}

/** Waits until a proposal has settled, through a restart of the gateway too. */
async function follow(
  identity: "agent" | "operator",
  first: Status,
  onPending?: (status: Status) => void,
  output?: RunOutput,
): Promise<Status> {
  let status = first;
  let announced = false;
  let lastHeard = Date.now();
  while (!isSettled(status)) {
    if (status.state === "pending" && !announced) onPending?.(status);
    announced ||= status.state === "pending";
    try {
      const gateway = await Gateway.as(identity);
      const query = { agent: status.agent, wait: status.state === "pending" ? 2 : OUTPUT_POLL_SECONDS };
      status = await gateway.json<Status>("GET", statusPath(status.id), { query });
      if (output && status.state === "running") {
        output.add(await gateway.json<LiveOutput>("GET", `${statusPath(status.id)}/output`, { query: output.offsets }));
      }
      lastHeard = Date.now();
    } catch (error) {
      const isOutage = error instanceof HoldpointError && error.code === "unavailable";
      if (!isOutage || Date.now() - lastHeard > OUTAGE_MS) throw error;
      await sleep(500);
    }
  }
  return status;
}

function exitCodeOf({ state, verdict, result }: Status): number {
  if (result) return result.exitCode;
  if (state === "failed" || state === "unknown") return EXIT.failure;
  if (state === "allowed" || state === "approved") return EXIT.ok;
  if (state === "running" || state === "pending") return verdict === "allow" ? EXIT.ok : EXIT.ask;
  return EXIT.block;
}
