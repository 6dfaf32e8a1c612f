import type { Context, Effect } from "#protocol";

/** The folders from which patterns are written, as lists of names. */
export interface Bases {
  workspace: string[] | undefined;
  home: string[];
}

/** An effect's target, taken apart once for all the patterns that are held against it. */
export interface Target {
  text: string;
  /** Set for a path. */
  path?: string[];
  /** Set for a URL. */
  url?: { origin: string; path: string };
  bases: Bases;
  unknown: boolean;
  glob: boolean;
  /** The effect also reaches files below the path, which may be anything. */
  deep: boolean;
  /** In a linked worktree or a listed folder, whose root is not known here. */
  unrooted: boolean;
}

export const GLOB_CHARACTER = /[*?[]/;

/** The names along a path, with `.` and `..` resolved. */
export function namesOf(path: string): string[] {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return names;
}

export function startsWithNames(path: readonly string[], folder: readonly string[]): boolean {
  return folder.length <= path.length && folder.every((name, index) => name === path[index]);
}

export function isPath(target: string): boolean {
  return target.startsWith("/") || target === "~" || target.startsWith("~/");
}

export function targetOf(effect: Effect, context: Context): Target {
  const { scope, traits = [] } = effect;
  // macOS takes both spellings of an accented letter for one name.
  const target = effect.target.normalize();
  const workspace = context.workspace === undefined ? undefined : namesOf(context.workspace.normalize());
  const bases = { workspace, home: namesOf(context.home?.normalize() ?? "~") };
  const unknown = target === "unknown" || (scope === "unknown" && effect.kind.startsWith("filesystem."));
  const parsed: Target = { text: target, bases, unknown, glob: false, deep: false, unrooted: false };
  if (isPath(target)) {
    parsed.path = namesOf(target);
    parsed.glob = GLOB_CHARACTER.test(target);
    parsed.deep = traits.includes("recursive") && !traits.includes("listing") && !traits.includes("build-output");
    parsed.unrooted = scope === "workspace" && !(workspace && startsWithNames(parsed.path, workspace));
  } else if (target.includes("://") && URL.canParse(target)) {
    const { protocol, host, pathname } = new URL(target);
    parsed.url = { origin: `${protocol}//${host.replace(/\.(?=$|:)/, "")}`, path: decodePlainCharacters(pathname) };
    parsed.text = parsed.url.origin + parsed.url.path;
  }
  return parsed;
}

/** A server reads `%61dmin` as `admin`. */
function decodePlainCharacters(path: string): string {
  return path.replace(/%[2-7][\da-f]/gi, (code) => {
    const character = decodeURIComponent(code);
    return /[\w.~-]/.test(character) ? character : code;
  });
}

/** The host that an effect contacts, without a port or a final dot. */
export function hostOf({ host }: Effect): string | undefined {
  if (host === undefined || host === "unknown") return undefined;
  return host.toLowerCase().replace(/^(\[.*\]|[^:]*?)\.?(:\d+)?$/, "$1");
}

export function programOf({ program = "" }: Effect): string {
  return program.slice(program.lastIndexOf("/") + 1).toLowerCase();
}

export function hasTrait(effect: Effect, trait: NonNullable<Effect["traits"]>[number]): boolean {
  return effect.traits?.includes(trait) ?? false;
}

export function isOutbound(effect: Effect): boolean {
  return effect.network && !hasTrait(effect, "loopback");
}

/** Whether the action itself names the address, as with curl, so that an unknown host could be any. */
export function picksItsHost(effect: Effect): boolean {
  return isOutbound(effect) && (effect.kind === "shell.network" || effect.kind.startsWith("api."));
}
