import type { Command } from "commander";
import { type ChangedFile, type ChangeList, HoldpointError, type Impact, type UndoReport, visible } from "#protocol";
import { Gateway } from "../gateway-client.ts";
import { colours, EXIT, inline, print } from "../output.ts";

const AGENT_OPTION = ["--agent <name>", "whose, where several agents chose this id"] as const;

export function addExecutionCommands(program: Command): void {
  program
    .command("diff")
    .description("show what an action was measured to change")
    .argument("<id>")
    .option(...AGENT_OPTION)
    .action(showDiff);

  program
    .command("undo")
    .summary("take back what an action or an agent session changed")
    .description(
      "Restore the files that an action, or a whole agent session, changed. Later edits are never overwritten.",
    )
    .argument("[id]")
    .option("--session <id>", "undo every action of this session, newest first")
    .option(...AGENT_OPTION)
    .action(undo);

  program
    .command("doctor")
    .summary("check what this machine supports")
    .description("Check what this machine supports. Exits 1 if something cannot work.")
    .action(async (_options: object, command: Command) => (await import("../doctor/doctor.ts")).doctor(command));
}

async function showDiff(id: string, { agent }: { agent?: string }, command: Command): Promise<void> {
  const gateway = await Gateway.as("operator");
  const path = `/v1/changes/${encodeURIComponent(id)}`;
  const changes = await gateway.json<ChangeList & { impact: Impact }>("GET", path, { query: { agent } });
  print(command, changes, () => renderChanges(changes));
}

export function renderChanges({ impact, files, omitted }: ChangeList & { impact: Impact }): string {
  const rest = omitted > 0 ? [`and ${omitted} more`] : [];
  return [colours.bold(impact.summary), ...files.flatMap(renderFile), ...rest].join("\n");
}

function renderFile({ path, change, from, modes, target, unrestorable, diff, noDiff }: ChangedFile): string[] {
  const details = [
    from && `from ${from}`,
    modes?.join(" to "),
    target && `a link to ${target}`,
    unrestorable && "not in git",
    noDiff && `no diff: ${noDiff}`,
  ].filter(Boolean);
  const heading = inline(`${change} ${path}${details.length > 0 ? ` (${details.join(", ")})` : ""}`);
  const paints: Record<string, (text: string) => string> = { "+": colours.green, "-": colours.red };
  const paint = (line: string): string => paints[line.charAt(0)]?.(line) ?? line;
  const lines = diff ? visible(diff).replace(/\n$/, "").split("\n") : [];
  return [colours.bold(heading), ...lines.map((line) => `  ${paint(line)}`)];
}

async function undo(
  id: string | undefined,
  { session, agent }: { session?: string; agent?: string },
  command: Command,
): Promise<void> {
  const target = id ?? session;
  if (!target || (id && session)) throw new HoldpointError("invalid_request", "Give a proposal's id, or --session ID.");
  const gateway = await Gateway.as("operator");
  const path = `/v1/${id ? "proposals" : "sessions"}/${encodeURIComponent(target)}/undo`;
  const report = await gateway.json<UndoReport>("POST", path, { query: { agent } });
  const { undone, refused } = report;
  print(command, report, () =>
    [
      ...undone.map((each) => `${colours.green("Undone")} ${each.id}: ${each.impact}`),
      ...(refused ? [`${colours.red("Not undone")} ${refused.id}: ${inline(refused.why)}`] : []),
    ].join("\n"),
  );
  if (refused) process.exitCode = EXIT.failure;
}
