import { type Action, changesElsewhere, type Effect } from "#protocol";
import { isRehearsable } from "../contain/access.ts";
import { git } from "./git/index.ts";
import { kubernetes } from "./kubernetes/index.ts";
import { postgres } from "./postgres/index.ts";
import type { System } from "./system.ts";
import { terraform } from "./terraform/index.ts";

export const SYSTEMS: System[] = [postgres, kubernetes, terraform, git];

/** The one system that all of an action's remote changes belong to, or else why there is none. */
export function systemFor(action: Action, effects: Effect[]): System | string {
  if (action.kind === "sql") return postgres;
  if (action.kind === "http" || action.kind === "tool") return "A call to a server cannot be tried without making it.";
  const changes = effects.filter(changesElsewhere);
  const system = SYSTEMS.find(({ owns }) => changes.length > 0 && changes.every(owns));
  if (effects.some(({ kind }) => kind.startsWith("secret."))) return "It uses a secret that nobody has granted it yet.";
  // The SQL that psql is handed is read before any of it runs.
  if (
    effects.some(
      ({ kind, traits, program }) => (kind === "shell.opaque" && program !== "psql") || traits?.includes("elsewhere"),
    )
  )
    return "Not all of what it does is understood.";
  if (system) return system;
  const programs = [...new Set(changes.flatMap(({ program }) => program ?? []))].slice(0, 3).join(" and ");
  if (programs) return `What ${programs} would change can only be seen by running it.`;
  return effects.some(({ network }) => network)
    ? "It uses the network."
    : "It reaches beyond the workspace, or only reads.";
}

/** Why an action cannot be tried before anyone has approved it, if it cannot. */
export function barToRehearsal(
  action: Action,
  effects: Effect[],
  isSecretPath: (path: string) => boolean,
): string | undefined {
  if ((action.kind === "shell" || action.kind === "file") && isRehearsable(effects, isSecretPath)) return undefined;
  const system = systemFor(action, effects);
  if (typeof system === "string") return system;
  const readsMachine = ({ kind, scope, traits }: Effect): boolean =>
    kind.startsWith("filesystem.") && scope === "host" && !traits?.includes("toolchain");
  return effects.some(readsMachine)
    ? "It uses files beyond the workspace, which nobody has granted it yet."
    : undefined;
}
