import { type Action, type Effect, type EffectKind, PERMISSIONS, type Permission } from "#protocol";
import { hasTrait, hostOf, isOutbound } from "../match/target.ts";
import { matchesAny } from "../match/wildcard.ts";
import { type Envelope, hasBoundary, type NameLists } from "./envelope.ts";
import { explain, type Finding, shorten } from "./finding.ts";
import type { Situation } from "./model.ts";
import { tierOf, tiersOf } from "./tiers.ts";
import { boundaryFinding, workspaceRefusal } from "./workspace.ts";

// Longer than any tool, program or host is called. It bounds the work that a proposal's own patterns can cause.
const LONGEST_NAME = 256;

export function isAllowed({ allowed }: NameLists, names: string[]): boolean {
  return allowed.every((list) => names.some((name) => name.length <= LONGEST_NAME && matchesAny(list, name)));
}

export function isBlocked({ blocked }: NameLists, names: string[]): boolean {
  return blocked.length > 0 && names.some((name) => name.length > LONGEST_NAME || matchesAny(blocked, name));
}

function toolNames(action: Action): string[] {
  if (action.kind === "tool") return [`${action.server}/${action.name}`, action.name, "tool"];
  return action.kind === "file" ? [`file/${action.op}`, "file"] : [action.kind];
}

function toolFinding({ tools }: Envelope, action: Action): Finding | undefined {
  if (tools.allowed.length === 0 && tools.blocked.length === 0) return undefined;
  const names = toolNames(action).map((name) => name.toLowerCase());
  const tool = shorten(names[0] ?? "");
  if (isBlocked(tools, names))
    return { verdict: "block", rule: "blocked_tools", message: `${tool} is a blocked tool.` };
  if (isAllowed(tools, names)) return undefined;
  return { verdict: "block", rule: "allowed_tools", message: `${tool} is not among the allowed tools.` };
}

/** What the envelope says of the action as a whole. */
export function checkAction({ envelope, question: { proposal, context } }: Situation): Finding[] {
  const findings: Finding[] = [];
  const tool = context.traffic?.expected ? undefined : toolFinding(envelope, proposal.action);
  if (tool) findings.push(tool);
  const refusal = hasBoundary(envelope) && context.workspace && workspaceRefusal(context.workspace, context.home);
  if (refusal)
    findings.push({ verdict: "block", rule: "workspace", message: refusal, next: "Work in a project's folder." });
  return findings;
}

// These run code that may or may not write. The executor's sandbox holds them to the envelope.
const RUNS_CODE: readonly EffectKind[] = ["shell.run", "shell.opaque", "shell.sudo", "shell.network"];

function changesThisMachine({ kind, network }: Effect): boolean {
  if (kind.endsWith(".read") || kind === "git.write" || RUNS_CODE.includes(kind)) return false;
  return !network || kind.startsWith("filesystem.") || kind === "shell.install";
}

const NEEDS: Record<Permission, (effect: Effect, action: Action) => boolean> = {
  filesystemRead: ({ kind, network }) =>
    kind === "filesystem.read" || (!network && /^(git|secret|database)\.read$/.test(kind)),
  filesystemWrite: changesThisMachine,
  shellExecution: ({ kind, program }, action) =>
    action.kind === "shell" || kind.startsWith("shell.") || (action.kind === "tool" && program !== undefined),
  gitWrite: ({ kind }) => kind.startsWith("git.") && kind !== "git.read",
  networkAccess: ({ network, scope }) => network || scope === "remote",
};

function block(rule: string, effect: Effect, because: string, next?: string): Finding {
  return { verdict: "block", rule, message: explain(effect, because), next };
}

function permissionFinding(
  { withheld, buildOutputOnly }: Envelope,
  effect: Effect,
  action: Action,
): Finding | undefined {
  for (const name of PERMISSIONS) {
    const source = withheld[name];
    if (source && NEEDS[name](effect, action)) return block(source.rule, effect, `${name} is off ${source.where}.`);
  }
  if (!buildOutputOnly || !changesThisMachine(effect)) return undefined;
  if (effect.scope === "temp" || hasTrait(effect, "build-output")) return undefined;
  return block("mode", effect, `Only build output and temporary files may change ${buildOutputOnly.where}.`);
}

function profileFinding({ envelope: { profile, hosts }, standing }: Situation, effect: Effect): Finding | undefined {
  if (profile === "operator_full") return undefined;
  const tier = tierOf(effect);
  if (!tiersOf(profile).includes(tier))
    return block("profile", effect, `The profile ${profile} lacks the tier ${tier}.`);
  if (!isOutbound(effect)) return undefined;
  const host = hostOf(effect);
  // A list that only the proposal brings would open hosts that the operator never named.
  if (host !== undefined && standing.envelope.hosts.allowed.length > 0 && isAllowed(hosts, [host])) return undefined;
  return block("profile", effect, `The profile ${profile} reaches only hosts that allowed_hosts names.`);
}

/** What the envelope says of one effect. */
export function checkEffect(situation: Situation, effect: Effect): Finding | undefined {
  const { envelope } = situation;
  const { proposal, context } = situation.question;
  const { readOnly } = envelope;
  if (readOnly && effect.risk !== "safe") {
    return block(
      readOnly.rule,
      effect,
      `That is ${effect.kind}, and ${readOnly.where} is read-only.`,
      readOnly.instead,
    );
  }
  const outside = hasBoundary(envelope) ? boundaryFinding(effect, envelope) : undefined;
  const refusal = permissionFinding(envelope, effect, proposal.action) ?? profileFinding(situation, effect);
  if (refusal || outside?.verdict === "block") return refusal ?? outside;
  const isExecutors = proposal.execute || (context.traffic && context.traffic.run !== "hook");
  if (isExecutors || !envelope.executorOnly.includes(effect.kind)) return outside;
  return block(
    "executor_only",
    effect,
    `Only the executor may run ${effect.kind}.`,
    "Propose it again with execute: true.",
  );
}
