import { type Action, type Context, type Effect, type Facts, MAX_NESTING, type Place } from "#protocol";
import type { ClassifierSettings } from "./settings.ts";

/** What reads a file: an everyday command, a risky one, or one that handles secrets. The later wins. */
export const INSTRUCTION_USES = ["everyday", "risky", "secret"] as const;
export type InstructionUse = (typeof INSTRUCTION_USES)[number];

/** The facts that would make an answer more exact. */
export interface FactRequests {
  realPaths: Set<string>;
  usualPaths: Set<string>;
  contents: Set<string>;
  untracked: Set<string>;
  own: Set<string>;
  folders: Set<string>;
  ports: Set<string>;
  scripts: Set<string>;
  variables: Set<string>;
  places: Set<string>;
  /** By PATH#FORMAT. */
  instructions: Map<string, InstructionUse>;
  surroundings: Set<"branch" | "pushBranch" | "kubeContext" | "cloudProfile" | "page">;
}

/** A program or shell built-in that an action starts, with the effects that are its own. */
export interface Started {
  argv: readonly string[];
  effects: Effect[];
  inScript: boolean;
}

/** What a reading notes down beside the effects, for a caller that wants it. */
export interface Collectors {
  readonly requests?: FactRequests;
  readonly started?: Started[];
}

/** What an action has read and changed so far. A source is PATH#FORMAT. */
export interface Inputs {
  action?: Action;
  /** Sources that were taken as instructions, in order. */
  readonly taken: string[];
  /** Sources that were only read. They become instructions if what came of them may be passed on. */
  readonly read: Set<string>;
  readonly changed: Set<string>;
}

/** What lasts for the whole of one action. */
export interface Reading extends Collectors {
  /** Work left. */
  fuel: number;
  /** Why some part was left unread, if one was. Kept apart from the effects, so that no filter on them drops it. */
  unread?: string;
  /** Files that the action itself wrote, with their text. */
  readonly written: Map<string, string>;
  /** Folders that it made, so that `cd` into them cannot fail. */
  readonly folders: Set<string>;
  /** Linked worktrees that it added, which count as workspace. */
  readonly worktrees: Set<string>;
  /** Symlinks that it made, with where they lead. */
  readonly links: Map<string, string>;
  /** Variables that it exported, which a new shell inherits. */
  readonly exported: Set<string>;
  /** The branch that it switched to. */
  branch?: string;
  /** The remote that it had that branch track. */
  upstream?: string;
  /** The contexts, workspaces and projects that it switched to, by the kind of client. */
  readonly selected: Map<string, Place>;
  /** The kinds of client whose settings it changed in some other way. */
  readonly rewritten: Set<string>;
  /** Git remotes that it added or moved, with their new addresses. */
  readonly remotes: Map<string, string>;
  /** Its SQL has switched databases. */
  switchedDatabase?: boolean;
  /** It has read a file into the shell, which may have set any variable. */
  sourced?: boolean;
  /** Where it moved things to, with where they came from. */
  readonly moved: Map<string, string>;
  /** How often each simple command has been passed through, by its text. */
  readonly runs: Map<string, number>;
  readonly inputs: Inputs;
  // These lead back into the shell and the specs. They are passed here, so that no import runs in a circle.
  readonly runsProjectCode: (program: string) => boolean;
  readonly shell: (text: string, scene: Scene, stdin?: string) => Effect[];
  readonly program: (argv: readonly string[], scene: Scene, stdin?: string) => Effect[];
}

export type Variables = ReadonlyMap<string, string | readonly string[]>;

/** Where a program's remote effects land. The names may hold `UNKNOWN`. */
export interface Location {
  place: Place;
  /** The entries of `place.config`. */
  config?: string[];
  /** The command points the program away from its usual server: at this one, or `by` a file or variable. */
  redirect?: { server: string; by?: string };
  /** The program gives those that it starts variables that are not known here. */
  setsVariables?: boolean;
}

/** Where and under what conditions something runs. Never changed: a step makes a new one. */
export interface Scene {
  readonly context: Context;
  readonly facts: Facts;
  readonly settings: ClassifierSettings;
  readonly reading: Reading;
  readonly workspace: string;
  readonly home: string;
  /** Every folder that may be the current one, the likeliest first. */
  readonly cwds: readonly string[];
  readonly variables: Variables;
  readonly depth: number;
  readonly production: boolean;
  /** The container or machine that this runs in, if it is not the agent's own. */
  readonly elsewhere?: string;
  /** That place is a container on this machine's own engine, where builds and tests are everyday work. */
  readonly ownContainer?: boolean;
  /** Inside one of the project's own scripts, where what is not understood counts as the project's code. */
  readonly inScript?: boolean;
  /** Called with the scene of an effect that uses the network or is remote. */
  readonly locate?: (scene: Scene) => Location;
  /** `set -e` is on. */
  readonly exitsOnError: boolean;
}

export class TooComplex extends Error {}

/** Notes that a limit was reached, so that reading can go on with the rest. Any other error is thrown again. */
export function giveUp(scene: Scene, error: unknown): void {
  if (!(error instanceof TooComplex || error instanceof RangeError)) throw error;
  scene.reading.unread ??= error instanceof TooComplex ? error.message : "it is too large or nests too deeply";
}

export function spend(scene: Scene, work: number): void {
  scene.reading.fuel -= work;
  if (scene.reading.fuel < 0) throw new TooComplex("it takes more work to follow than one action is given");
}

function deeper(scene: Scene): Scene {
  if (scene.depth >= MAX_NESTING) throw new TooComplex(`it nests more than ${MAX_NESTING} levels deep`);
  return { ...scene, depth: scene.depth + 1 };
}

/** The effects of a line of shell that something else runs. */
export function runShell(text: string, scene: Scene, stdin?: string): Effect[] {
  return scene.reading.shell(text, deeper(scene), stdin);
}

/** The effects of a program that something else starts, with no shell between. */
export function runProgram(argv: readonly string[], scene: Scene, stdin?: string): Effect[] {
  return argv.length === 0 ? [] : scene.reading.program(argv, deeper(scene), stdin);
}

/** The scene in which remote effects land at this place, within the one that they had. */
export function at(scene: Scene, place: Place): Scene {
  const locate = (): Location => {
    const outer = scene.locate?.(scene);
    return { ...outer, place: { ...outer?.place, ...place } };
  };
  return { ...scene, locate };
}

/** The scene inside a container or on another machine. */
export function elsewhere(scene: Scene, name: string, onOwnEngine = false): Scene {
  const ownContainer = onOwnEngine && scene.elsewhere === undefined;
  const machine = scene.elsewhere === undefined ? name : `${scene.elsewhere}/${name}`;
  return {
    ...withMarkers(at(scene, { machine }), [name]),
    elsewhere: machine,
    ownContainer,
    cwds: [scene.workspace],
    variables: new Map(),
  };
}

export function variable(scene: Scene, name: string): string | undefined {
  const value = scene.variables.get(name);
  return typeof value === "string" ? value : value?.[0];
}

function hasMarker(text: string, marker: string): boolean {
  for (let at = text.indexOf(marker); at >= 0 && marker; at = text.indexOf(marker, at + 1)) {
    const before = text.slice(Math.max(0, at - 4), at);
    const after = text.slice(at + marker.length, at + marker.length + 3);
    if (!/[a-z]$|(?:non|pre)[-_]$/.test(before) && !/^(?!db)[a-z]/.test(after)) return true;
  }
  return false;
}

/** The scene, marked as production if one of these names, hosts or profiles holds a marker as a word. */
export function withMarkers(scene: Scene, texts: readonly (string | undefined)[]): Scene {
  if (scene.production) return scene;
  const all = texts.join(" ").toLowerCase();
  const marked = scene.settings.productionMarkers.some((marker) => hasMarker(all, marker.toLowerCase()));
  return marked ? { ...scene, production: true } : scene;
}
