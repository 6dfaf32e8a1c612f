import type { Effect } from "#protocol";
import { type Details, effect } from "../../effect.ts";
import { describeContents, fileEffects } from "../../files/file-effects.ts";
import { mayHoldEdits } from "../../files/file-risk.ts";
import { baseName, resolvePath, rootOf } from "../../files/paths.ts";
import { FETCHED } from "../../files/scripts.ts";
import { remember } from "../../shell/redirects.ts";
import type { Call } from "../../spec/types.ts";
import { isOneOf, UNKNOWN } from "../../text.ts";

export const STASH_FIRST = "Run `git stash push --include-untracked` instead, which can be undone.";

export function discardEffects({ scene }: Call, paths: readonly string[], what = "uncommitted changes to"): Effect[] {
  return (paths.length > 0 ? paths : ["."]).flatMap((given) => {
    const path = resolvePath(scene, given);
    const tampers = fileEffects(scene, "edit", given).filter(({ kind }) => kind === "guard.tamper");
    scene.reading.requests?.contents.add(path);
    const contents = scene.facts.contents?.[path];
    const edited =
      contents?.edited !== undefined && what.startsWith("uncommitted")
        ? { ...contents, files: contents.edited, unrestorable: contents.edited }
        : undefined;
    const most = edited && edited.files + (edited.uncompared ?? 0);
    const { scope } = rootOf(scene, path);
    const scratch = scope === "temp" && scene.cwds.length === 1;
    const details: Details = {
      scope,
      risk: scratch ? "warning" : "dangerous",
      safer: STASH_FIRST,
      count: most,
      unrestorable: most,
    };
    return [
      effect(
        scene,
        "git.discard",
        path,
        `discards ${what} ${given === "." ? "the working tree" : given}${describeContents(edited)}`,
        details,
      ),
      ...tampers,
    ];
  });
}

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
  scene.reading.requests?.contents.add(path);
  return mayHoldEdits(scene.facts.contents?.[path]);
}

function switchEffects(call: Call, branch: string | undefined): Effect[] {
  const { scene } = call;
  if (branch !== undefined)
    scene.reading.branch = branch === "-" ? UNKNOWN : call.has("-t --track") ? branch.replace(/^origin\//, "") : branch;
  const effects = [effect(scene, "git.write", branch ?? "HEAD", `switches to ${branch ?? "a commit"}`)];
  if (call.has("-B -C --force-create"))
    effects.push(
      effect(scene, "git.discard", branch ?? UNKNOWN, `resets the branch ${branch}, if it exists`, {
        safer: "Use a new branch name.",
      }),
    );
  return call.has("-f --force --discard-changes") ? [...effects, ...discardEffects(call, [])] : effects;
}

export function checkoutEffects(call: Call): Effect[] {
  const { operands, dashesAt } = call;
  const created = call.value("-b -B -c -C --create --force-create --orphan");
  if (created !== undefined || call.path[0] === "switch") return switchEffects(call, created ?? operands[0]);
  if (dashesAt !== undefined && dashesAt < operands.length) return discardEffects(call, operands.slice(dashesAt));
  const [first = ""] = operands;
  const restores =
    operands.length > 1 || call.has("-p --patch --ours --theirs --pathspec-from-file") || looksLikePath(call, first);
  return restores
    ? discardEffects(call, looksLikePath(call, first) ? operands : operands.slice(1))
    : switchEffects(call, operands[0]);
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
