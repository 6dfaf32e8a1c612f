import { rm } from "node:fs/promises";
import type { Command } from "commander";
import { type AgentCredentials, agentInbox, type EnrolledAgent, LOCAL_AGENT, type Rotated } from "#protocol";
import { Gateway } from "../gateway-client.ts";
import { credsPath, removeExpiredCreds } from "../local/creds-files.ts";
import { replaceLocalToken } from "../local/token-files.ts";
import { colours, print, table } from "../output.ts";
import { stateDir, writePrivate } from "../state-folder.ts";
import { addPeopleCommands } from "./approvals/people.ts";
import { describeOverlap, type LifetimeOptions, rotationFrom, secondsOf, withRotationOptions } from "./lifetimes.ts";

const pathOf = (name: string): string => `/v1/agents/${encodeURIComponent(name)}`;

async function handOver(command: Command, gateway: Gateway, issued: AgentCredentials, heading: string): Promise<void> {
  const { name, token, creds, natsUrl, expiresAt } = issued;
  if (creds) await writePrivate(credsPath(name), creds);
  const local = name === LOCAL_AGENT ? [await replaceLocalToken("agent", token)] : [];
  const shown = { ...issued, creds: creds ? credsPath(name) : null, httpUrl: gateway.url };
  print(command, shown, () => {
    const facts = table([
      ["HTTP", shown.httpUrl],
      ["Token", `${token} (shown only now)`],
      ["NATS", `${natsUrl}, with the inbox prefix ${agentInbox(name)}`],
      ["Credentials", shown.creds ?? "none: this NATS server has users of its own"],
      ["Expires", expiresAt ?? "never"],
    ]);
    return [heading, ...facts.map((line) => `  ${line}`), ...local].join("\n");
  });
}

function row({ name, state, groups, addedBy, lastUsedAt, expiresAt, previousExpiresAt }: EnrolledAgent): string[] {
  const used = lastUsedAt === undefined ? "unknown" : (lastUsedAt ?? "never");
  const overlap = previousExpiresAt ? ` (the old credentials: ${previousExpiresAt})` : "";
  return [name, state, groups.join(",") || "-", addedBy ?? "-", used, (expiresAt ?? "never") + overlap];
}

export function addAgentCommands(program: Command): void {
  const agents = program
    .command("agents")
    .description("give agents their credentials, or take them away")
    .hook("preAction", removeExpiredCreds);

  agents
    .command("add")
    .description("register an agent, and print its HTTP token and the path of its NATS credentials")
    .argument("<name>")
    .option("--ttl <duration>", "how long its credentials last, such as 8h (default: for ever, or 1h from an enroller)")
    .option("--workspace <dir>", "the only folder that it may work in (default: the one that `up` was given)")
    .option("--for <person>", "the person for whom it acts, whom a route can bar from approving")
    .action(async (name: string, options: { ttl?: string; workspace?: string; for?: string }, command: Command) => {
      const gateway = await Gateway.as("operator");
      // A remote gateway's executors have folders that this machine cannot check.
      const isLocal = options.workspace && !process.env.HOLDPOINT_URL;
      const workspace = isLocal
        ? await (await import("../local/workspace.ts")).namedWorkspace(options.workspace ?? "", stateDir())
        : options.workspace;
      const body = { name, workspace, actsFor: options.for, ttlSeconds: await secondsOf("--ttl", options.ttl) };
      const added = await gateway.json<AgentCredentials>("POST", "/v1/agents", { body });
      await handOver(command, gateway, added, `${colours.green("Added")} ${name}`);
    });

  agents
    .command("list")
    .description("list the agents, with their last proposal and their expiry")
    .action(async (_options: unknown, command: Command) => {
      const all = await (await Gateway.as("operator")).json<EnrolledAgent[]>("GET", "/v1/agents");
      print(command, all, () =>
        table([["NAME", "STATE", "GROUPS", "ADDED BY", "LAST USED", "EXPIRES"], ...all.map(row)]).join("\n"),
      );
    });

  withRotationOptions(agents.command("rotate"))
    .description("give an agent new credentials")
    .action(async (name: string, options: LifetimeOptions, command: Command) => {
      const [gateway, body] = [await Gateway.as("operator"), await rotationFrom(options)];
      const issued = await gateway.json<AgentCredentials & Rotated>("POST", `${pathOf(name)}/rotate`, { body });
      const heading = `${colours.green("Rotated")} ${name}. Its old credentials ${describeOverlap(issued.previousExpiresAt)}.`;
      await handOver(command, gateway, issued, heading);
    });

  agents
    .command("revoke")
    .description("refuse an agent's token and NATS credentials from now on")
    .argument("<name>")
    .action(async (name: string, _options: unknown, command: Command) => {
      const revoked = await (await Gateway.as("operator")).json("DELETE", pathOf(name));
      await rm(credsPath(name), { force: true });
      print(command, revoked, () => `Revoked ${name}`);
    });

  agents
    .command("readmit")
    .description("let an issuer or an enroller use a revoked agent's name again")
    .argument("<name>")
    .action(async (name: string, _options: unknown, command: Command) => {
      const readmitted = await (await Gateway.as("operator")).json("POST", `${pathOf(name)}/readmit`);
      print(command, readmitted, () => `${name} may enrol again. Its old credentials stay revoked.`);
    });

  addPeopleCommands(program);
}
