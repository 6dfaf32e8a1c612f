import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { HOSTS, type HostName } from "#client/hook/hosts";
import { deciderArguments, secondsFrom } from "#client/hook/options";
import { type Installed, installHook, uninstallHook } from "#client/install/hooks";
import { describeLayers, supportFor } from "#client/install/layers";
import { mcpFile, wrapServers } from "#client/install/mcp-servers";
import { loadPolicy } from "#client/local/policy";
import { type Decider, usesServer } from "#client/open-client";
import { ownProgram, programName } from "#client/program";
import { saveCredential } from "#client/transports/locate";
import { findWorkspace } from "#facts";
import { HoldpointError } from "#protocol";
import { colours, inline, print } from "../../output.ts";
import { type DeciderFlags, deciderFrom } from "./decider.ts";

interface Flags extends DeciderFlags {
  project?: boolean;
  autoApprove?: boolean;
  standby: boolean;
  mcp?: boolean;
  workspace?: string;
  uninstall?: boolean;
}

/** Finds out now what would otherwise deny every tool call later. */
async function prepare(decider: Decider): Promise<string> {
  const { state, url, policy } = decider;
  if (usesServer(decider) && url) {
    saveCredential(state, url);
    return `${url} decides. While it cannot be reached, every action is denied.`;
  }
  if (usesServer(decider))
    return "`holdpoint up` decides. While it is stopped, every action is denied, until `holdpoint down`.";
  await loadPolicy(policy, state);
  const until = decider.local || policy || programName() !== "holdpoint" ? "" : ", until `holdpoint up` first runs";
  return `It decides in process, with ${policy ?? "the built-in policy"}${until}.`;
}

async function change(host: HostName | "claude-desktop", flags: Flags): Promise<Installed> {
  if (flags.mcp && host !== "cursor" && host !== "claude-desktop") {
    throw new HoldpointError("invalid_request", `The hook already covers ${host}'s MCP tools. Leave out --mcp.`);
  }
  if (flags.project && host === "claude-desktop") {
    throw new HoldpointError("invalid_request", "Claude Desktop has no project settings. Use --workspace instead.");
  }
  const project = flags.project ? await findWorkspace(process.cwd()) : undefined;
  const wraps = host === "claude-desktop" || (host === "cursor" && flags.mcp);
  if (flags.workspace && !wraps) {
    throw new HoldpointError("invalid_request", "The hook learns its workspace from the host. Leave out --workspace.");
  }
  if (flags.autoApprove && wraps) {
    throw new HoldpointError("invalid_request", "The proxy cannot skip a host's prompts. Leave out --auto-approve.");
  }
  if (!flags.standby && wraps) {
    throw new HoldpointError("invalid_request", "The proxy has no standby. Leave out --no-standby.");
  }
  const decider = deciderFrom(flags);
  if (flags.uninstall) {
    const removed = wraps ? wrapServers(mcpFile(host, project)) : uninstallHook(host, project);
    const saved = join(decider.state, "changes");
    const left = existsSync(saved) ? [`Saved copies of your files stay in ${saved} until you remove it.`] : [];
    return { ...removed, notes: [...removed.notes, ...left] };
  }
  const wait = flags.wait === undefined ? undefined : secondsFrom(flags.wait);
  if (!usesServer(decider) && process.env.HOLDPOINT_POLICY) decider.policy ??= resolve(process.env.HOLDPOINT_POLICY);
  const whoDecides = await prepare(decider);
  const workspace = flags.workspace ? resolve(flags.workspace) : project;
  const proxyFlags = [
    ...deciderArguments(decider),
    ...(workspace ? ["--workspace", workspace] : []),
    ...(flags.wait ? ["--wait", flags.wait] : []),
  ];
  if (wraps) {
    const installed = wrapServers(mcpFile(host, project), { program: ownProgram(), flags: proxyFlags });
    return { ...installed, notes: [whoDecides, ...installed.notes] };
  }
  const support = await supportFor(host);
  const own = {
    host,
    autoApprove: flags.autoApprove ?? false,
    standby: flags.standby,
    waitSeconds: wait ?? HOSTS[host].waitSeconds,
  };
  const installed = installHook({ ...decider, ...support, ...own }, ownProgram(), project);
  return { ...installed, notes: [whoDecides, ...describeLayers(host, support), ...installed.notes] };
}

export async function install(host: HostName | "claude-desktop", flags: Flags, command: Command): Promise<void> {
  const { file, changed, notes } = await change(host, flags);
  const done = flags.uninstall ? "Removed from" : "Installed in";
  print(command, { host, file, changed, notes }, () =>
    [
      `${changed ? colours.green(done) : "Nothing to change in"} ${inline(file)}`,
      ...notes.map((note) => `  ${inline(note)}`),
    ].join("\n"),
  );
}
