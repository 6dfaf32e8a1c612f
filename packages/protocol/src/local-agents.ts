/** The agent whose token `up` leaves in the state folder. */
export const LOCAL_AGENT = "cli";
/** The person whose token lies there too. */
export const LOCAL_APPROVER = "approver";

/** The agent hosts that take Holdpoint's hook. */
export const HOOK_HOSTS = ["claude-code", "codex", "gemini", "cursor", "opencode", "copilot", "pi"] as const;

/** With the local agent's token, each of these acts under its own name, which it gives in the header below. */
export const LOCAL_HOSTS: readonly string[] = [...HOOK_HOSTS, "mcp"];
export const HOST_HEADER = "holdpoint-host";

/** Whether restrictions and stops that name `cli` also cover this agent. */
export function isLocalHost(agent: string): boolean {
  return LOCAL_HOSTS.includes(agent);
}
