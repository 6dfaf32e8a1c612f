import { posix } from "node:path";
import type { Effect } from "#protocol";
import { isWithin } from "#protocol";
import { effect } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { mayHoldEdits } from "../../files/file-risk.ts";
import { isToolchain } from "../../files/knowledge.ts";
import { belowHome } from "../../files/outside.ts";
import { contentsAt } from "../../files/own.ts";
import { baseName, isGlob, resolvePath, rootOf } from "../../files/paths.ts";
import { FETCHED } from "../../files/scripts.ts";
import { remember } from "../../shell/redirects.ts";
import type { Call } from "../../spec/types.ts";
import { isOneOf, UNKNOWN } from "../../text.ts";
import { discardEffects } from "./discards.ts";

/** Git takes a lone word for a branch if there is one, and otherwise for a path whose changes it then discards. */
function looksLikePath(call: Call, word: string): boolean {
  const { scene } = call;
  if (
    /^[./:~]|[*?\0]|\/$|\.(?!x$)[A-Za-z]\w{0,9}$|^(?:src|lib|app|apps|tests?|docs|packages|pkg|cmd|internal|config|scripts|public)$|^(?:src|lib|apps?|tests|packages|pkg|cmd|internal)\//.test(
      word,
    )
  )
    return true;
  if (isOneOf(word, "Makefile Dockerfile Gemfile Rakefile Procfile Jenkinsfile LICENSE README CODEOWNERS")) return true;
  const path = resolvePath(scene, word);
  return mayHoldEdits(contentsAt(scene, path));
}

function switchEffects(call: Call, branch: string | undefined): Effect[] {
  const { scene } = call;
  if (branch !== undefined) {
    scene.reading.branch = branch === "-" ? UNKNOWN : call.has("-t --track") ? branch.replace(/^origin\//, "") : branch;
    // A branch that starts from a remote's tracks it.
    scene.reading.upstream = call.has("--no-track") ? undefined : /^([^/]+)\//.exec(call.operands[0] ?? "")?.[1];
  }
  const effects = [effect(scene, "git.write", branch ?? "HEAD", `switches to ${branch ?? "a commit"}`)];
  if (call.has("-B -C --force-create"))
    effects.push(
      effect(scene, "git.discard", branch ?? UNKNOWN, `resets the branch ${branch}, if it exists`, {
        safer: "Use a new branch name.",
      }),
    );
  return call.has("-f --force --discard-changes") ? [...effects, ...discardEffects(call, [], branch)] : effects;
}

export function checkoutEffects(call: Call): Effect[] {
  const { operands, dashesAt } = call;
  const created = call.value("-b -B -c -C --create --force-create --orphan");
  if (created !== undefined || call.path[0] === "switch") return switchEffects(call, created ?? operands[0]);
  const [first = ""] = operands;
  if (dashesAt !== undefined && dashesAt < operands.length)
    return discardEffects(call, operands.slice(dashesAt), dashesAt > 0 ? first : undefined);
  const restores =
    operands.length > 1 || call.has("-p --patch --ours --theirs --pathspec-from-file") || looksLikePath(call, first);
  if (!restores) return switchEffects(call, operands[0]);
  if (!looksLikePath(call, first)) return discardEffects(call, operands.slice(1), first);
  // A first word that looks like a path may still be a branch, such as `v1.x`.
  const source = contentsAt(call.scene, resolvePath(call.scene, first))?.absent ? first : undefined;
  return discardEffects(call, source && call.has("-f --force") ? [] : operands, source);
}

/** Reading a secret file out of history or a diff reveals it as surely as `cat`. */
export function shownPathEffects(call: Call): Effect[] {
  const showsContent =
    !call.has("--stat --name-only --name-status --numstat --quiet -l -c") &&
    (call.path[0] !== "log" || call.has("-p -u --patch"));
  const paths = call.operands
    .slice(call.path[0] === "grep" && !call.has("-e") ? 1 : 0)
    .map((word) => word.slice(word.indexOf(":") + 1));
  const effects = showsContent ? paths.flatMap((path) => fileEffects(call.scene, "read", path)) : [];
  return call.has("--no-index") ? effects : effects.filter(({ risk }) => risk !== "safe");
}

/** What is cloned from elsewhere is downloaded code, and not the project's own. */
export function cloneEffects({ scene, program, operands: [source = "", folder] }: Call): Effect[] {
  if (program !== "git" || /[:\0]/.test(source))
    remember(scene, folder ?? baseName(source).replace(/\.git$/, ""), FETCHED);
  return folder === undefined ? fileEffects(scene, "create", ".") : [];
}

/** Folders in which people keep a project's worktrees together, such as `shop.worktrees`. */
const HOLDS_WORKTREES = /(?:^|[._-])(?:work)?trees?$|(?:^|[._-])wts?$/;

function isBesideWorkspace({ scene }: Call, path: string): boolean {
  const parent = posix.dirname(scene.workspace);
  const [first = "", ...below] = posix.relative(parent, path).split("/");
  const isSpecial =
    isOneOf(first, "bin node_modules") || isToolchain(path, belowHome(scene, path)) || isWithin(scene.home, path);
  const isPlain = !isGlob(path) && !isSpecial && ![first, ...below].some((name) => name.startsWith("."));
  return isPlain && (below.length === 0 || HOLDS_WORKTREES.test(first));
}

/** A new worktree beside the workspace joins it. Git itself refuses a folder that holds anything. */
export function addWorktreeEffects(call: Call): Effect[] {
  const { scene } = call;
  const [given = UNKNOWN] = call.operands;
  const path = resolvePath(scene, given);
  const made = fileEffects(scene, "create", given);
  const mayJoin =
    made.length === 1 && isOneOf(made[0]?.scope, "host temp") && scene.settings.workspaceFolders.length === 0;
  if (!mayJoin || !isBesideWorkspace(call, path) || rootOf(scene, scene.cwds[0] ?? UNKNOWN).scope !== "workspace")
    return made;
  const contents = contentsAt(scene, path);
  if (contents && (contents.files > 0 || contents.partial)) return made;
  if (contents) scene.reading.worktrees.add(path);
  const why = `creates the worktree ${path}`;
  return [effect(scene, "filesystem.write", path, why, { scope: "workspace", traits: ["new-worktree"] })];
}
