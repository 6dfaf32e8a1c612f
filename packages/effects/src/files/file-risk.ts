import { type Facts, isWithin, type Risk, type Scope } from "#protocol";
import { remoteWriteRisk } from "../effect.ts";
import type { Scene } from "../scene.ts";
import { isDataFile } from "./knowledge.ts";
import { baseName, overlap, windowsTemp } from "./paths.ts";

export type Change =
  "create" | "edit" | "write" | "output" | "delete" | "delete-tree" | "permissions" | "permissions-tree";

/** A path, with what is known about it. */
export interface Place {
  path: string;
  scope: Scope;
  /** The path below its workspace or temporary folder. */
  relative: string;
  secret: boolean;
  /** It has a secret file's name, and is a fixture. */
  sample: boolean;
  buildOutput: boolean;
  contents?: NonNullable<Facts["contents"]>[string];
}

export interface Judgement {
  risk: Risk;
  /** Why it is more than everyday work. */
  concern?: string;
  safer?: string;
}

/** More source files than this are no longer "a few". */
export const FEW_FILES = 20;

const RUNS_UNASKED =
  /(?:^|\/)(?:\.(?:husky|githooks)\/.|\.mcp\.json$|\.(?:vscode|github)\/mcp\.json$|site-packages\/[^/]+\.pth$|sitecustomize\.py$)/;
const EVERYDAY: Judgement = { risk: "warning" };
const MOVE_ASIDE = "Move it to a temporary folder instead, or use `git rm`, which keeps the history.";

function danger(concern: string, safer?: string): Judgement {
  return { risk: "dangerous", concern, safer };
}

export function mayHoldEdits(contents: Place["contents"]): boolean {
  return Boolean(contents?.edited || contents?.uncompared);
}

function judgeTemp(scene: Scene, change: Change, { path, relative }: Place): Judgement {
  if (!change.startsWith("delete") && !change.startsWith("permissions")) return EVERYDAY;
  if (overlap(path, scene.workspace) || (overlap(path, scene.home) && !isWithin(path, windowsTemp(scene))))
    return danger("which holds the workspace or home folder");
  const sweeping = /^(?:[*?.]*|\*\*\/[*?.]*)$/.test(relative);
  return sweeping ? danger("which other programs also use", "Name the folder that you made.") : EVERYDAY;
}

function judgeDelete(change: Change, place: Place): Judgement {
  const { relative, contents } = place;
  if (relative === "") return danger("the whole workspace", "Name the files or folders to remove.");
  if (place.buildOutput)
    return mayHoldEdits(contents)
      ? danger(`which ${contents?.edited ? "holds" : "may hold"} uncommitted edits`, MOVE_ASIDE)
      : EVERYDAY;
  if (isDataFile(relative))
    return danger("a data file that no build makes again", "Move it to a temporary folder instead.");
  if (
    change === "delete-tree" &&
    !/^[^*?]+\.(?:[cm]?[jt]sx?|py|rb|go|rs|md|txt|json|ya?ml|html|css)$/.test(baseName(relative))
  ) {
    return danger("which is not build output", MOVE_ASIDE);
  }
  const sweeping = /(?:^|\/)\.?[*?]/.test(relative) || (change === "delete-tree" && (contents?.files ?? 0) > 1);
  return sweeping || (contents?.files ?? 0) > FEW_FILES ? danger("which may be many files", MOVE_ASIDE) : EVERYDAY;
}

function judgeWorkspace(change: Change, place: Place): Judgement {
  if (/(?:^|\/)\.(?:git|g[*?][^/]*|hg|svn|jj)(?:\/|$)/i.test(place.relative)) {
    const staleLock = change === "delete" && place.relative.endsWith(".git/index.lock");
    return staleLock ? EVERYDAY : danger("which is the repository's own record", "Use a git command instead.");
  }
  if (place.secret && !change.startsWith("permissions") && !place.buildOutput) return danger("which holds secrets");
  if (RUNS_UNASKED.test(place.relative) && !change.startsWith("permissions"))
    return danger("which other programs run without being asked");
  if (change.startsWith("delete")) return judgeDelete(change, place);
  const clobbersData = change === "write" && /\.(?:db|sqlite3?|duckdb|rdb)$/.test(place.path) && !place.buildOutput;
  return clobbersData ? danger("a database that no build makes again", "Write to a new file.") : EVERYDAY;
}

/** `lib` is source in one project and output in the next. A project's own script that clears an untracked one knows. */
function isUntrackedOutput({ relative, contents }: Place): boolean {
  const untracked = contents?.edited === 0 && !mayHoldEdits(contents) && contents.unrestorable === contents.files;
  return untracked && /(?:^|\/)(?:lib|es|esm|cjs|umd|types|typings|public|site|reports?)(?:\/\*)?$/.test(relative);
}

/** How much a change to this place matters. */
export function judgeChange(scene: Scene, change: Change, place: Place): Judgement {
  if (scene.elsewhere !== undefined) {
    if (place.scope === "temp") return judgeTemp(scene, change, place);
    return { risk: change.startsWith("delete") ? "dangerous" : remoteWriteRisk(scene) };
  }
  switch (place.scope) {
    case "workspace":
      return scene.inScript && isUntrackedOutput(place) ? EVERYDAY : judgeWorkspace(change, place);
    case "temp":
      return judgeTemp(scene, change, place);
    case "unknown":
      return danger("which could be anywhere", "Write the path out, or set the variable in the same command.");
    default:
      return danger("outside the workspace", "Keep to the workspace or a temporary folder.");
  }
}
