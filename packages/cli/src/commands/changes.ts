import { type Command, InvalidArgumentError } from "commander";

const AGENT_OPTION = ["--agent <name>", "whose, where several agents chose this id"] as const;

function parseCount(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Use a whole number, such as 50.");
  return Number(text);
}

export function addChangeCommands(program: Command): void {
  program
    .command("log")
    .summary("list what agents have changed in this project")
    .description("List the calls that changed files under a hook or the MCP proxy, newest first.")
    .option("--session <id>", "only this agent session's, in any project")
    .option("--all", "those of every project")
    .option("-n, --limit <count>", "how many", parseCount, 20)
    .action(async (options, command) => (await import("./changes/log.ts")).log(options, command));

  program
    .command("diff")
    .summary("show what an action was measured to change")
    .description("Show what an action was measured to change. With no id, the last one in this project.")
    .argument("[id]")
    .option("--session <id>", "all that this session changed under a hook")
    .option(...AGENT_OPTION)
    .action(async (id, options, command) => (await import("./changes/diff.ts")).diff(id, options, command));

  program
    .command("undo")
    .summary("take back what an action or an agent session changed")
    .description(
      "Restore the files that an action, or a whole agent session, changed. With no id, the last action in this project. Later edits are never overwritten.",
    )
    .argument("[id]")
    .option("--session <id>", "undo every action of this session, newest first")
    .option("--file <path...>", "only these files or folders")
    .option("--to <folder>", "write the old files into this new folder, and change nothing else")
    .option(...AGENT_OPTION)
    .action(async (id, options, command) => (await import("./changes/undo.ts")).undo(id, options, command));
}
