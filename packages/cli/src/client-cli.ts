import { Command } from "commander";
import { messageOf, toErrorReply, visible } from "#protocol";
import manifest from "../../../package.json" with { type: "json" };
import { addChangeCommands } from "./commands/changes.ts";
import { checkAgentHooks } from "./commands/integrations/doctor.ts";
import { addIntegrationCommands } from "./commands/integrations.ts";
import { reportChecks } from "./doctor/report.ts";
import { EXIT, printJson } from "./output.ts";

/** The commands that `@holdpoint/client` carries. Its build puts this in the place of cli.ts. */
export async function runCli(args: string[]): Promise<void> {
  const program = new Command("holdpoint-client")
    .description("Connects agents to Holdpoint, or guards them with no server.")
    .version(manifest.version)
    .option("--json", "print one JSON document and nothing else");
  addIntegrationCommands(program);
  addChangeCommands(program);
  program
    .command("doctor")
    .description("check that each installed hook is in place, and denies")
    .action((_options, command) => reportChecks({ hooks: checkAgentHooks }, command));
  await program.parseAsync(args, { from: "user" }).catch((error: unknown) => {
    const reply = toErrorReply(error);
    if (program.opts().json) printJson(reply);
    console.error(`error: ${visible(messageOf(error))}`);
    process.exitCode = /^(?:invalid|too)_/.test(reply.error.code) ? EXIT.badInput : EXIT.failure;
  });
}
