import {
  type EffectKind,
  isWholeCommand,
  LEVELS,
  type Level,
  type Mode,
  PERMISSIONS,
  type Permission,
  PROFILES,
  type Profile,
} from "#protocol";
import { expandKinds } from "../match/kinds.ts";
import type { Restrictions } from "../schema/restrictions.ts";

/** A name must be on every allow-list, which is their intersection, and on no block-list. In lower case, but for whole commands. */
export interface NameLists {
  allowed: string[][];
  blocked: string[];
}

/** The rule that imposed a restriction, and where that was set. */
export interface Source {
  rule: string;
  /** Completes "off in …" or "off for …". */
  where: string;
}

/** What an agent may do at most: the intersection of every setting that applies to it. */
export interface Envelope {
  level: Level;
  /** `default` holds at every level but permissive. */
  boundary: "default" | "set" | "lifted";
  withheld: Partial<Record<Permission, Source>>;
  buildOutputOnly?: Source;
  readOnly?: Source & { instead: string };
  profile: Profile;
  tools: NameLists;
  commands: NameLists;
  hosts: NameLists;
  executorOnly: EffectKind[];
}

const NO_LISTS: NameLists = { allowed: [], blocked: [] };

export const OPEN_ENVELOPE: Envelope = {
  level: "permissive",
  boundary: "default",
  withheld: {},
  profile: "operator_full",
  tools: NO_LISTS,
  commands: NO_LISTS,
  hosts: NO_LISTS,
  executorOnly: [],
};

const MODE_PERMISSIONS: Record<Mode, readonly Permission[]> = {
  read_only: ["filesystemRead"],
  ci: ["filesystemRead", "filesystemWrite", "shellExecution"],
  development: PERMISSIONS,
  full: PERMISSIONS,
};

/** The narrowest of some values, from a list that runs from narrowest to widest. */
export function narrowest<Name>(order: readonly Name[], values: readonly (Name | undefined)[]): Name | undefined {
  return order.find((name) => values.includes(name));
}

function narrowLists(
  lists: NameLists,
  allowed: string[] | undefined,
  blocked: string[] = [],
  isCommand = false,
): NameLists {
  const lower = (names: string[]): string[] =>
    names.map((name) => (isCommand && isWholeCommand(name) ? name : name.toLowerCase()));
  return {
    allowed: allowed ? [...lists.allowed, lower(allowed)] : lists.allowed,
    blocked: [...lists.blocked, ...lower(blocked)],
  };
}

/** Adds restrictions. Nothing that they say can widen the envelope. `owner` is who set them, such as "the group ci". */
export function narrow(envelope: Envelope, restrictions: Restrictions, owner: string): Envelope {
  const { mode, permissions = {} } = restrictions;
  const byMode: Source = { rule: "mode", where: `in mode ${mode}, which ${owner} sets` };
  const withheld = { ...envelope.withheld };
  for (const name of PERMISSIONS) {
    if (permissions[name] === false) withheld[name] ??= { rule: `permissions.${name}`, where: `in ${owner}` };
    else if (!permissions[name] && mode && !MODE_PERMISSIONS[mode].includes(name)) withheld[name] ??= byMode;
  }
  return {
    ...envelope,
    level: narrowest(LEVELS, [envelope.level, restrictions.level]) ?? envelope.level,
    boundary: mode && mode !== "full" ? "set" : envelope.boundary,
    withheld,
    buildOutputOnly: envelope.buildOutputOnly ?? (mode === "ci" && !permissions.filesystemWrite ? byMode : undefined),
    profile: narrowest(PROFILES, [envelope.profile, restrictions.profile]) ?? envelope.profile,
    tools: narrowLists(envelope.tools, restrictions.allowed_tools, restrictions.blocked_tools),
    commands: narrowLists(envelope.commands, restrictions.allowed_commands, restrictions.blocked_commands, true),
    hosts: narrowLists(envelope.hosts, restrictions.allowed_hosts, restrictions.blocked_hosts),
    executorOnly: restrictions.executor_only
      ? expandKinds([...envelope.executorOnly, ...restrictions.executor_only])
      : envelope.executorOnly,
  };
}

export function hasBoundary({ boundary, level }: Envelope): boolean {
  return boundary === "set" || (boundary === "default" && level !== "permissive");
}
