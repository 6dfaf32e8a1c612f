import type { Command } from "commander";
import type { Options } from "./check-decision.ts";

export function addCheckCommand(program: Command): void {
  program
    .command("check")
    .summary("say what a command would do, and whether it may")
    .description("Decide on a command with no server, and run nothing. Exits 0 for allow, 3 ask, 4 block, 2 bad input.")
    .usage("[options] -- COMMAND")
    .argument("[command...]")
    .option("--policy <file>", "the policy file (default: the built-in policy)")
    .option("--workspace <dir>", "the workspace (default: the current project)")
    .option("--agent <name>", "the agent that proposes it (default: cli)")
    .option("--platform <name>", "the platform that the command comes from")
    .option("--contained", "decide as if Keep, Contain and Gate were in force")
    .option("--batch", "read one proposal per line of standard input, and print one decision per line")
    .action(async (args: string[], options: Options, command: Command) => {
      await (await import("./check-decision.ts")).check(args, options, command);
    });
}
