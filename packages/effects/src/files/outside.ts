// What may be read outside the workspace, and which folder a yes is remembered for.
import { posix } from "node:path";
import { type Effect, type Facts, isWithin, type Trait } from "#protocol";
import type { Scene } from "../scene.ts";
import { isOneOf } from "../text.ts";
import { isSecretAtHome, isSecretPath, isToolchain } from "./knowledge.ts";
import { isGlob } from "./paths.ts";

/** What agent hosts load for every project: skills, plugins and standing instructions. */
const HOSTS_OWN =
  /^\.(?:claude|codex|agents|gemini|cursor|copilot|config\/opencode|pi\/agent)\/(?:skills?(?:-cursor)?|plugins|extensions|commands?|prompts|agents|rules|output-styles|(?:CLAUDE|AGENTS|GEMINI)\.md)(?:\/|$)/;
const MAY_SIGN_IN = /(?:^|[._-])(?:o?auth|tokens?|creds|secrets?|mcp|settings)(?:\.(?:json|ya?ml|toml|txt))?$/i;
/** These hold every program's settings or data, sign-ins among them. */
const SHARED_BY_PROGRAMS = `.config .local .local/share .local/state .cache .var .claude .codex .gemini .cursor .copilot .pi .pi/agent
  .config/opencode .local/share/opencode .docker .cargo .gradle .m2
  Library Library/Preferences AppData AppData/Local AppData/Roaming`;

export function belowHome(scene: Scene, path: string): string | undefined {
  return isWithin(path, scene.home) ? path.slice(scene.home.length + 1) : undefined;
}

/** Hosts save a project's transcripts and long tool results in a folder that is named after its path. */
function isSavedOutput({ workspace }: Scene, below: string): boolean {
  const [, host, name = ""] = /^\.(claude\/projects|cursor\/projects|gemini\/tmp)\/([^/]+)/.exec(below) ?? [];
  if (host === "gemini/tmp")
    return (
      name ===
      posix
        .basename(workspace)
        .toLowerCase()
        .replace(/[^a-z\d]+/g, "-")
    );
  const words = (text: string): string => text.replace(/[^A-Za-z\d]+/g, "-").replace(/^-/, "");
  return host !== undefined && !isGlob(name) && words(name) === words(workspace);
}

export function isHostsOwn(scene: Scene, below: string): boolean {
  return (HOSTS_OWN.test(below) || isSavedOutput(scene, below)) && !MAY_SIGN_IN.test(posix.basename(below));
}

function folderOf(scene: Scene, path: string): NonNullable<Facts["folders"]>[string] | undefined {
  scene.reading.requests?.folders.add(path);
  const folder = scene.facts.folders?.[path];
  return folder && isWithin(path, folder.root) && !isWithin(scene.home, folder.root) ? folder : undefined;
}

/** The other working tree of the workspace's repository that holds a path. An operator's list of folders is final. */
export function linkedTree(scene: Scene, path: string): string | undefined {
  const folder = folderOf(scene, path);
  return folder?.kind === "linked" && scene.settings.workspaceFolders.length === 0 ? folder.root : undefined;
}

/** A folder that holds sign-ins, or lies in one, is asked about each time. */
function mayBeRemembered(scene: Scene, folder: string): boolean {
  const below = belowHome(scene, folder);
  if (!below || isOneOf(below, SHARED_BY_PROGRAMS) || below === "Library/Application Support") return false;
  return !isSecretPath(folder) && !isSecretAtHome(below) && !isSecretAtHome(`${below}/config`);
}

/** What there is to say of a path on this machine that is in no workspace or temporary folder. */
export function describeOutside(scene: Scene, path: string, shows: boolean): Pick<Effect, "traits" | "folder"> {
  const below = belowHome(scene, path);
  const traits: Trait[] = below === undefined ? [] : ["home"];
  if (isToolchain(path, below) || (below !== undefined && isHostsOwn(scene, below)))
    return { traits: [...traits, "toolchain"] };
  if (!shows) return { traits };
  const linked = linkedTree(scene, path);
  if (linked) return { traits: [...traits, "linked"], folder: linked };
  const { root: folder, holdsSecrets } = folderOf(scene, path) ?? {};
  const isStore = holdsSecrets && /^(?:\.|Library\/|AppData\/)/.test(below ?? "");
  if (folder && !isStore && mayBeRemembered(scene, folder)) return { traits, folder };
  // A file that lies right in the home folder is remembered by itself.
  const isLoose =
    below !== undefined && !isGlob(path) && scene.facts.folders?.[path]?.root === scene.home && /^[^/]+$/.test(below);
  return { traits, folder: isLoose ? path : undefined };
}
