import { LEVELS, type Level } from "#protocol";
import { matchesAny } from "../match/wildcard.ts";
import type { AgentSettings } from "../schema/agents.ts";
import type { Settings } from "../schema/policy.ts";
import { membersOf } from "../workloads.ts";
import { type Envelope, narrow, narrowest, OPEN_ENVELOPE } from "./envelope.ts";
import { DEFAULT_PLATFORM, narrowToPlatform, platformSettings } from "./platforms.ts";

/** One block of the policy that applies to an agent. */
export interface Layer {
  kind: "policy" | "group" | "agent";
  name: string;
  settings: AgentSettings;
}

/** What the operator has set for one agent. */
export interface Standing {
  layers: Layer[];
  groups: string[];
  /** In lower case. More than one when the agent's groups disagree. */
  environments: string[];
  platforms: string[];
  /** The level on a platform that sets none. */
  usualLevel: Level;
  envelope: Envelope;
  /** How it would stand if its observed groups were enforced. */
  trial?: Standing;
}

export function titleOf({ kind, name }: Layer): string {
  return kind === "policy" ? "the policy" : `the ${kind} ${name}`;
}

/** Reads a key that the operator chose, without meeting `constructor` and its kin. */
export function named<Value>(block: Record<string, Value> | undefined, name: string): Value | undefined {
  return block && Object.hasOwn(block, name) ? block[name] : undefined;
}

/** The values set closest to the agent: its own, else its groups', else the policy's. */
function closest<Value>(layers: Layer[], read: (settings: AgentSettings) => Value | undefined): Value[] {
  const setters = layers.filter((layer) => read(layer.settings) !== undefined);
  const nearest = setters.filter((layer) => layer.kind === setters.at(-1)?.kind);
  return [...new Set(nearest.flatMap((layer) => read(layer.settings) ?? []))];
}

function stand(settings: Settings, layers: Layer[]): Standing {
  const pinned = closest(layers, (layer) => layer.platform?.toLowerCase());
  const platforms = pinned.length > 0 ? pinned : [DEFAULT_PLATFORM];
  const ownLevel = narrowest(
    LEVELS,
    closest(layers, (layer) => layer.level),
  );
  const usualLevel = ownLevel ?? settings.safety?.level ?? "moderate";
  const platformLevels = platforms.map((name) => platformSettings(settings, name).level ?? usualLevel);
  let envelope: Envelope = {
    ...OPEN_ENVELOPE,
    level: narrowest(LEVELS, [ownLevel, ...platformLevels]) ?? usualLevel,
    boundary: settings.workspace?.folders ? "set" : "default",
  };
  const modes = [
    ...layers.map((layer) => layer.settings),
    ...platforms.map((name) => platformSettings(settings, name)),
  ];
  if (modes.some(({ mode }) => mode === "full")) envelope.boundary = "lifted";
  for (const layer of layers) envelope = narrow(envelope, { ...layer.settings, level: undefined }, titleOf(layer));
  for (const name of platforms) envelope = narrowToPlatform(envelope, settings, name);
  return {
    layers,
    groups: layers.filter((layer) => layer.kind === "group").map((layer) => layer.name),
    environments: closest(layers, (layer) => layer.environment?.toLowerCase()),
    platforms,
    usualLevel,
    envelope,
  };
}

export function standingOf(settings: Settings, agent: string): Standing {
  const groups = Object.entries(settings.groups ?? {}).filter(([name]) => matchesAny(membersOf(settings, name), agent));
  const enforced = groups.filter(([, group]) => group.enforcement !== "observe");
  const layersWith = (members: typeof groups): Layer[] => [
    { kind: "policy", name: "", settings },
    ...members.map(([name, group]): Layer => ({ kind: "group", name, settings: group })),
    { kind: "agent", name: agent, settings: named(settings.agents, agent) ?? {} },
  ];
  const standing = stand(settings, layersWith(enforced));
  return enforced.length === groups.length ? standing : { ...standing, trial: stand(settings, layersWith(groups)) };
}
