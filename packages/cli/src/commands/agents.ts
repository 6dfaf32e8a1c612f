import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { type AgentCredentials, agentInbox, LOCAL_AGENT } from "#protocol";
import { Gateway } from "../gateway-client.ts";
import { replaceLocalToken } from "../local/token-files.ts";
import { colours, print, table } from "../output.ts";
import { stateDir, writePrivate } from "../state-folder.ts";
import { addPeopleCommands } from "./approvals/people.ts";

const credsPath = (name: string): string => join(stateDir(), "agents", `${name}.creds`);

export function addAgentCommands(program: Command): void {
  const agents = program.command("agents").description("give agents their credentials, or take them away");

  agents
    .command("add")
    .description("register an agent, and print its HTTP token and the path of its NATS credentials")
    .argument("<name>")
    .option("--workspace <dir>", "the only folder that it may work in (default: the one that `up` was given)")
    .option("--for <person>", "the person for whom it acts, whom a route can bar from approving")
    .action(async (name: string, options: { workspace?: string; for?: string }, command: Command) => {
      const gateway = await Gateway.as("operator");
      // A remote gateway's executors have folders that this machine cannot check.
      const isLocal = options.workspace && !process.env.HOLDPOINT_URL;
      const workspace = isLocal
        ? await (await import("../local/workspace.ts")).namedWorkspace(options.workspace ?? "", stateDir())
        : options.workspace;
      const { token, creds, natsUrl } = await gateway.json<AgentCredentials>("POST", "/v1/agents", {
        body: { name, workspace, actsFor: options.for },
      });
      if (creds) await writePrivate(credsPath(name), creds);
      const local = name === LOCAL_AGENT ? [await replaceLocalToken("agent", token)] : [];
      const added = { name, token, creds: creds ? credsPath(name) : null, natsUrl, httpUrl: gateway.url };
      print(command, added, () => {
        const facts = table([
          ["HTTP", added.httpUrl],
          ["Token", `${token} (shown only now)`],
          ["NATS", `${natsUrl}, with the inbox prefix ${agentInbox(name)}`],
          ["Credentials", added.creds ?? "none: this NATS server has users of its own"],
        ]);
        return [`${colours.green("Added")} ${name}`, ...facts.map((line) => `  ${line}`), ...local].join("\n");
      });
    });

  agents
    .command("revoke")
    .description("refuse an agent's token and NATS credentials from now on")
    .argument("<name>")
    .action(async (name: string, _options: unknown, command: Command) => {
      const revoked = await (await Gateway.as("operator")).json("DELETE", `/v1/agents/${encodeURIComponent(name)}`);
      await rm(credsPath(name), { force: true });
      print(command, revoked, () => `Revoked ${name}`);
    });

  addPeopleCommands(program);
}
