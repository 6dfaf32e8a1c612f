import { Command, CommanderError } from "commander";
import { HoldpointError, messageOf, visible } from "#protocol";
import manifest from "../../../package.json" with { type: "json" };
import { EXIT, errorColours, printJson } from "./output.ts";

const EPILOGUE = `
Environment:
  HOLDPOINT_DIR    the state folder, through which commands find a running \`up\`
  HOLDPOINT_URL    a gateway to use instead, with HOLDPOINT_TOKEN or HOLDPOINT_IDENTITY

Examples:
  holdpoint check -- 'git reset --hard'
  holdpoint up --workspace ~/project
  holdpoint run -- npm test`;

async function createProgram(name: string | undefined): Promise<Command> {
  const program = new Command("holdpoint")
    .description("Holds AI agents' actions until a policy, or a person, lets them pass.")
    .version(manifest.version)
    .option("--json", "print one JSON document and nothing else")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("(add --help for usage)")
    .addHelpText("after", EPILOGUE)
    .exitOverride();
  // An agent starts `run` for every command, and loading the others would take as long as running it.
  if (name === "run") (await import("./commands/run.ts")).addRunCommands(program);
  else (await import("./all-commands.ts")).addAllCommands(program);
  return program;
}

export async function runCli(args: string[]): Promise<void> {
  const program = await createProgram(args.find((word) => word !== "--json"));
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return;
    const isUsage = error instanceof CommanderError;
    const code = error instanceof HoldpointError ? error.code : isUsage ? "invalid_request" : "internal";
    if (program.opts().json) printJson({ error: { code, message: messageOf(error) } });
    // Commander has printed its own.
    if (!isUsage) console.error(`${errorColours.red("error:")} ${visible(describe(error))}`);
    process.exitCode = /^(invalid|too)_/.test(code) ? EXIT.badInput : EXIT.failure;
  }
}

function describe(error: unknown): string {
  const isExpected = error instanceof HoldpointError || (error instanceof Error && "syscall" in error);
  return !isExpected && error instanceof Error && error.stack ? error.stack : messageOf(error);
}
