import { type AgentEnvelope, PERMISSIONS } from "#protocol";
import { hasBoundary } from "./deciding/envelope.ts";
import type { Policy } from "./deciding/model.ts";
import { tiersOf } from "./deciding/tiers.ts";
import { failureLimit, lowestLimit } from "./memory/limits.ts";

/** What the operator allows an agent at most. Each proposal may narrow it further. */
export function describeEnvelope(policy: Policy, agent: string): AgentEnvelope {
  const { envelope, layers, groups, platforms, environments } = policy.standing(agent);
  const { level, profile, tools, commands, hosts, executorOnly } = envelope;
  const permissions = Object.fromEntries(PERMISSIONS.map((name) => [name, !envelope.withheld[name]]));
  return {
    agent,
    groups,
    platforms,
    environments,
    level,
    readOnly: envelope.readOnly !== undefined,
    permissions: permissions as AgentEnvelope["permissions"],
    buildOutputOnly: envelope.buildOutputOnly !== undefined,
    workspaceBoundary: hasBoundary(envelope),
    profile,
    tiers: tiersOf(profile),
    tools,
    commands,
    hosts,
    executorOnly,
    limits: {
      maxIterations: lowestLimit(layers, "maxIterations"),
      maxRuntime: lowestLimit(layers, "maxRuntime"),
      maxCost: lowestLimit(layers, "maxCost"),
      maxRepeatedFailures: failureLimit(policy, agent),
      rates: layers.flatMap(({ settings }) => settings.limits?.rates ?? []),
      budgets: layers.flatMap(({ settings }) => settings.limits?.budgets ?? []),
    },
  };
}
