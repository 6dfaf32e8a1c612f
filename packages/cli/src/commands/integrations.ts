import { Argument, type Command } from "commander";
import { HOOK_HOSTS } from "#protocol";

const NO_STANDBY = ["--no-standby", "keep no process between calls, which makes each slower"] as const;

function withServerOptions(command: Command): Command {
  return command
    .option("--url <url>", "the gateway to ask, with the token in HOLDPOINT_TOKEN (default: the local `up`)")
    .option("--state <dir>", "the state folder (default: HOLDPOINT_DIR)");
}

function withDeciderOptions(command: Command): Command {
  return withServerOptions(command)
    .option("--local", "decide in process, even where there is a server")
    .option("--policy <file>", "decide in process, with this policy")
    .option("--wait <seconds>", "how long to wait for an approval before saying to try again");
}

export function addIntegrationCommands(program: Command): void {
  withDeciderOptions(program.command("install"))
    .summary("put Holdpoint in front of an agent host")
    .description(
      "Add the hook to a host's settings, or put its MCP servers behind the proxy. The rest of the file is kept.",
    )
    .addArgument(new Argument("<host>").choices([...HOOK_HOSTS, "claude-desktop"]))
    .option("--project", "for the current project only (default: for this user)")
    .option("--auto-approve", "skip the host's own prompt for actions that are fully understood and allowed")
    .option(...NO_STANDBY)
    .option("--mcp", "for cursor: wrap its MCP servers instead of adding the hook")
    .option("--workspace <dir>", "the workspace of wrapped MCP servers")
    .option("--uninstall", "take it out again")
    .action(async (host, options, command) =>
      (await import("./integrations/install.ts")).install(host, options, command),
    );

  // Listed for its help. main.ts runs it, before anything else has loaded.
  withDeciderOptions(program.command("hook"))
    .description("answer one hook call from an agent host, read from standard input")
    .addArgument(new Argument("<host>").choices(HOOK_HOSTS))
    .option("--auto-approve", "answer allow for actions that are fully understood and allowed")
    .option(...NO_STANDBY)
    .option("--wrap", "pass shell commands through Holdpoint, as `install` sets the host up to")
    .option("--sandbox <bwrap>", "confine unread code with this bubblewrap")
    .option("--gate", "judge what confined code sends over the network")
    .action((_host, _options, command: Command) => command.error("error: `hook` must come first.", { exitCode: 2 }));

  program
    .command("allow")
    .summary("turn this project's last question into a lasting rule, or widen its sandbox")
    .description("Allow from now on, in this project, what caused its last question: that host, folder or program.")
    .option("--exact", "allow only that very request, and not its whole host or program")
    .option("--folder <path>", "instead, let its tests and scripts read and write this, with no undo")
    .option("--command <words>", "instead, let commands that start so run outside the sandbox")
    .option(
      "--request <what>",
      "instead, let them send this, such as 'POST https://api.example.com' or db.example.com:5432",
    )
    .option("--workspace <dir>", "the project (default: the current one)")
    .option("-y, --yes", "save the rule without asking")
    .option("--list", "list the rules that apply with no server")
    .option("--remove <number>", "remove one of those rules")
    .action(async (options, command) => (await import("./integrations/allow.ts")).allow(options, command));

  withDeciderOptions(program.command("mcp"))
    .summary("stand between an MCP client and a server")
    .description("Pass MCP messages on unchanged, and hold each tool call until it is allowed.")
    .usage("[options] -- SERVER...")
    .argument("[server...]", "the command that starts the server")
    .option("--upstream <url>", "a Streamable HTTP server, instead of a command")
    .option("--header <line...>", "a header for that server, as `Name: value`; $NAME is read from the environment")
    .option("--listen <port>", "serve Streamable HTTP on this loopback port, instead of stdio")
    .option("--name <name>", "the server's name in policies (default: from its command)")
    .option(
      "--workspace <dir>",
      "the workspace (default: the folders in the server's command, and the current project)",
    )
    .action(async (server, options, command) => (await import("./integrations/mcp.ts")).mcp(server, options, command));

  withServerOptions(program.command("mailbox"))
    .summary("serve an agent that talks through files")
    .description("Propose each task in FOLDER/tasks.jsonl, and write FOLDER/results/TASK_ID.json when it has ended.")
    .argument("<folder>")
    .option("--tasks <file>", "the file of tasks, from the folder (default: tasks.jsonl)")
    .option("--once", "handle the tasks that are there, and exit")
    .option("--validate", "only check the tasks; exits 2 if one is not valid")
    .action(async (folder, options, command) =>
      (await import("./integrations/mailbox.ts")).mailbox(folder, options, command),
    );
}
