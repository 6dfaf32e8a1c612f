import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Effect, isWithin } from "#protocol";
import { changesRepository, gitHabitsIn, type Placement, placementOf } from "#sandbox/confine";
import type { Allowances } from "../local/allowances.ts";

/** Looks up what bears on whether a command line runs confined. */
export async function place(
  command: string,
  effects: Effect[],
  workspace: string,
  { commands }: Allowances,
): Promise<Placement> {
  const named = /([\w./-]*)bin\/(?:activate|pip[\d.]*|python[\d.]*)\b/.exec(command)?.[1];
  const isNamed = named !== undefined && (!named.startsWith("/") || isWithin(named, workspace));
  const isActive =
    isWithin(process.env.VIRTUAL_ENV ?? "/", workspace) ||
    (/\buv /.test(command) && existsSync(join(workspace, ".venv")));
  return placementOf(effects, {
    command,
    allowed: commands,
    hasOwnEnvironment: isNamed || isActive,
    git: effects.some(changesRepository) ? await gitHabitsIn(workspace) : { hooks: [], signs: false, signsIn: false },
  });
}
