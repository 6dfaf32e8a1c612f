import { Command, CommanderError } from "commander";
import { HoldpointError, messageOf, visible } from "#protocol";
import manifest from "../../../package.json" with { type: "json" };
import { addAgentCommands } from "./commands/agents.ts";
import { addApprovalCommands } from "./commands/approvals.ts";
import { addAuditCommands } from "./commands/audit.ts";
import { addChangeCommands } from "./commands/changes.ts";
import { addCheckCommand } from "./commands/check.ts";
import { addDeploymentCommands } from "./commands/deployment.ts";
import { addIntegrationCommands } from "./commands/integrations.ts";
import { addLoginCommand } from "./commands/login.ts";
import { addPolicyCommands } from "./commands/policy.ts";
import { addReviewCommand } from "./commands/review.ts";
import { addRunCommands } from "./commands/run.ts";
import { addServerCommands } from "./commands/servers.ts";
import { EXIT, errorColours, printJson } from "./output.ts";

const GROUPS: [string, ((program: Command) => void)[]][] = [
  ["Act:", [addCheckCommand, addRunCommands, addIntegrationCommands, addChangeCommands]],
  ["Answer:", [addApprovalCommands, addReviewCommand, addLoginCommand]],
  ["Operate:", [addServerCommands, addDeploymentCommands, addAgentCommands, addPolicyCommands, addAuditCommands]],
];

const EPILOGUE = `
Environment:
  HOLDPOINT_DIR    the state folder, through which commands find a running \`up\`
  HOLDPOINT_URL    a gateway to use instead, with HOLDPOINT_TOKEN

Examples:
  holdpoint check -- 'git reset --hard'
  holdpoint up --workspace ~/project
  holdpoint run -- npm test`;

function createProgram(): Command {
  const program = new Command("holdpoint")
    .description("Holds AI agents' actions until a policy, or a person, lets them pass.")
    .version(manifest.version)
    .option("--json", "print one JSON document and nothing else")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("(add --help for usage)")
    .addHelpText("after", EPILOGUE)
    .exitOverride();
  for (const [heading, adders] of GROUPS) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
  return program;
}

export async function runCli(args: string[]): Promise<void> {
  const program = createProgram();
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
