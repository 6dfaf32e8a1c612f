export const AGENT_VERBS = ["propose", "status", "report", "cancel"] as const;
export type AgentVerb = (typeof AGENT_VERBS)[number];

export function agentSubject(agent: string, verb: AgentVerb): string {
  return `holdpoint.agent.${agent}.${verb}`;
}

export function agentInbox(agent: string): string {
  return `_INBOX.${agent}`;
}

export function updatesPrefix(agent: string): string {
  return `holdpoint.updates.${agent}`;
}

export function updatesSubject(agent: string, id: string): string {
  return `${updatesPrefix(agent)}.${subjectToken(id)}`;
}

/** Any text as one token of a subject or KV key. Different texts give different tokens. */
export function subjectToken(text: string): string {
  return /^[\w-]+$/.test(text) ? text : `=${Buffer.from(text).toString("base64url")}`;
}
