import { agentsBucket, type Bus, lastUsesCall } from "#bus";
import { hasExpired } from "#lifecycle";
import { type EnrolledAgent, isoTime } from "#protocol";
import type { Policy } from "#rules";

/** So many names fit in one message, and in one query. */
const PAGE = 2000;

/** Nothing, where the audit service does not answer: the list matters most when things are down. */
async function lastUsesOf(bus: Bus, names: string[]): Promise<Map<string, string> | undefined> {
  const uses: [string, string][] = [];
  for (let start = 0; start < names.length; start += PAGE) {
    const page = await bus
      .call(lastUsesCall, names.slice(start, start + PAGE), { timeoutMs: 10_000 })
      .catch(() => undefined);
    if (!page) return undefined;
    uses.push(...Object.entries(page));
  }
  return new Map(uses);
}

export async function listAgents(bus: Bus, policy: Policy): Promise<EnrolledAgent[]> {
  const agents = await (await bus.store(agentsBucket)).values();
  const uses = await lastUsesOf(
    bus,
    agents.map(({ name }) => name),
  );
  const now = Date.now();
  const listed = agents.map((agent): EnrolledAgent => {
    const { name, workspace, actsFor, addedBy, expiresAt, previous, workload } = agent;
    const standing = policy.standing(name);
    return {
      name,
      state: agent.revoked ? "revoked" : hasExpired(agent, now) ? "expired" : "active",
      groups: (standing.trial ?? standing).groups,
      workspace,
      actsFor,
      issuer: workload?.issuer,
      addedBy,
      expiresAt,
      previousExpiresAt: previous && previous.until > isoTime(now) ? previous.until : undefined,
      lastUsedAt: uses && (uses.get(name) ?? null),
    };
  });
  return listed.sort((first, second) => first.name.localeCompare(second.name));
}
