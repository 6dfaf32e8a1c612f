/** The agent whose token `up` leaves in the state folder. */
export const LOCAL_AGENT = "cli";
/** The person whose token lies there too. */
export const LOCAL_APPROVER = "approver";

/** With that token, each of these acts under its own name, which it gives in the header below. */
export const LOCAL_HOSTS: readonly string[] = [
  "claude-code",
  "codex",
  "gemini",
  "cursor",
  "opencode",
  "copilot",
  "pi",
  "mcp",
];
export const HOST_HEADER = "holdpoint-host";

/** Whether restrictions and stops that name `cli` also cover this agent. */
export function isLocalHost(agent: string): boolean {
  return LOCAL_HOSTS.includes(agent);
}
