import { Command } from "commander";
import { messageOf, toErrorReply, visible } from "#protocol";
import manifest from "../../../package.json" with { type: "json" };
import { addIntegrationCommands } from "./commands/integrations.ts";
import { EXIT, printJson } from "./output.ts";

/** The commands that `@holdpoint/client` carries. Its build puts this in the place of cli.ts. */
export async function runCli(args: string[]): Promise<void> {
  const program = new Command("holdpoint-client")
    .description("Connects agents to Holdpoint, or guards them with no server.")
    .version(manifest.version)
    .option("--json", "print one JSON document and nothing else");
  addIntegrationCommands(program);
  await program.parseAsync(args, { from: "user" }).catch((error: unknown) => {
    if (program.opts().json) printJson(toErrorReply(error));
    console.error(`error: ${visible(messageOf(error))}`);
    process.exitCode = EXIT.failure;
  });
}
