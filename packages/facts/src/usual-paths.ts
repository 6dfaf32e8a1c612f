// Settings and sign-ins are known by their usual paths, but a variable or a link from a dotfiles folder can put them anywhere.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { overlap } from "#effects";
import { atHome, isWithin } from "#protocol";
import type { Surroundings } from "./surroundings.ts";

const HOSTS = ".claude .codex .gemini .cursor .copilot .pi/agent .config/opencode".split(" ");
const FOLDERS = [".config", ".local/share", ...HOSTS];

/** A path on this machine, and the one from the home folder that it stands for. */
export type Move = readonly [path: string, usual: string];

const real = (path: string): string => (existsSync(path) ? realpathSync.native(path) : resolve(path));

/** The names of the symlinks in a host's folder. */
export function linksIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => (entry.isSymbolicLink() ? entry.name : []));
  } catch {
    // A host that cannot list its folder is not this user's.
    return [];
  }
}

/** The deepest come first. */
export function movesIn({ home, env }: Surroundings, workspace = home): Move[] {
  const at = (usual: string): string => atHome(usual, home, env);
  const linked = HOSTS.flatMap((usual) => linksIn(at(usual)).map((name) => `${usual}/${name}`));
  const [realHome, realWorkspace] = [real(home), real(workspace)];
  return [...FOLDERS, ...linked]
    .filter((usual) => isAbsolute(at(usual)))
    .flatMap((usual) => {
      const target = real(at(usual));
      // A workspace that is itself reached by a link keeps its given name.
      const named = isWithin(target, realWorkspace) ? join(workspace, target.slice(realWorkspace.length)) : target;
      return [...new Set([resolve(at(usual)), target, named])]
        .filter((path) => path !== join(home, usual) && path !== join(realHome, usual))
        .map((path): Move => [path, usual]);
    })
    .sort(([first], [second]) => second.length - first.length);
}

/** What a path or glob would be called, from the home folder, had nothing been moved. */
export function usualPath(path: string, moves: Move[]): string | undefined {
  const [moved, usual] = moves.find(([moved]) => overlap(path, moved) === "within") ?? [];
  return moved && [usual, ...path.split("/").slice(moved.split("/").length)].join("/");
}
