import { posix } from "node:path";
import type { Effect } from "#protocol";
import { notUnderstood } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { baseName, resolvePath } from "../../files/paths.ts";
import { runProgram, type Scene, spend } from "../../scene.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isOneOf, matchesWildcard, UNKNOWN, UNREAD } from "../../text.ts";

const MOST_PATHS = 256;
const RUNS = "-exec -execdir -ok -okdir";
const TAKES_VALUE = `-name -iname -path -ipath -wholename -regex -iregex -type -maxdepth -mindepth -mtime -mmin -atime -ctime
  -newer -newermt -size -user -group -perm -printf -lname -samefile -links -inum -amin -cmin -anewer -cnewer -used -uid
  -gid -ilname -iwholename -xtype -fstype -context -regextype -files0-from -flags -Bmin -Btime -Bnewer -mnewer`;
const TAKES_NOTHING = `-a -and -o -or -not -print -print0 -ls -prune -quit -true -false -empty -executable -readable -writable -nouser
  -nogroup -depth -daystart -follow -mount -xdev -noleaf -warn -nowarn -ignore_readdir_race -noignore_readdir_race`;
const LEADING_OPTION = /^-(?:[HLPEXdfsx]|O\d|-)$/;

function takesValue(word: string): boolean {
  return isOneOf(word, TAKES_VALUE) || /^-newer[aBcm][aBcmt]$/.test(word);
}

function startingPoints(args: readonly string[]): string[] {
  const start = args.findIndex((word) => !LEADING_OPTION.test(word));
  const rest = start < 0 ? [] : args.slice(start);
  // BSD's find takes a starting point after each -f.
  const end = rest.findIndex((word) => /^[-(!]/.test(word) && !LEADING_OPTION.test(word));
  const roots = (end < 0 ? rest : rest.slice(0, end)).filter((word) => !LEADING_OPTION.test(word));
  return args.includes("-files0-from") ? [UNKNOWN] : roots.length > 0 ? roots : ["."];
}

/** The name patterns that every match must fit one of. Only tests that come before the action narrow it. */
function namePatterns(args: readonly string[]): string[] {
  const patterns: string[] = [];
  let [named, negated, depth] = [false, false, 0];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    if (word === "-delete" || word.startsWith("-print") || isOneOf(word, RUNS)) {
      // A later alternative has an action of its own, which these tests do not narrow.
      return named && !args.slice(at).some((later) => isOneOf(later, "-o -or ,")) ? patterns : ["*"];
    }
    if (word === "(" && negated)
      return named && depth === 0 && !args.slice(at).some((later) => later === "-o") ? patterns : ["*"];
    if (isOneOf(word, "-o -or ,")) {
      if (args[at - 1] === "-prune") patterns.length = 0;
      else if (!named) return ["*"];
      named = false;
    } else if (isOneOf(word, "-name -iname") && !negated) {
      patterns.push(args[at + 1] ?? "*");
      named = true;
    }
    depth += word === "(" ? 1 : word === ")" ? -1 : 0;
    negated = word === "!" || word === "-not";
    if (takesValue(word)) at++;
  }
  return named ? patterns : ["*"];
}

/** Globs that cover whatever `find` may match. */
export function foundPaths(args: readonly string[]): string[] {
  const roots = startingPoints(args);
  const patterns = namePatterns(args);
  if (roots.length * patterns.length > MOST_PATHS) return [UNREAD];
  return roots.flatMap((root) => patterns.map((pattern) => `${root}/**/${pattern}`));
}

/** Removing empty folders loses nothing, however much of the workspace is searched. */
function deleteEffects(scene: Scene, path: string, args: readonly string[]): Effect[] {
  const onlyEmpty = /^\S+ (?:-mindepth 1 )?(?:-type d -empty|-empty -type d) -delete$/.test(args.join(" "));
  return fileEffects(scene, "delete", path).map((made) =>
    onlyEmpty && made.kind === "filesystem.delete" && made.scope === "workspace"
      ? { ...made, risk: "warning", why: "deletes empty folders" }
      : made,
  );
}

/** `-execdir` runs in the folder of each match, which for a starting point is the one above it. */
function execEffects(scene: Scene, command: readonly string[], found: string, inItsFolder: boolean): Effect[] {
  const run = (path: string, where: Scene): Effect[] =>
    runProgram(
      command.map((part) => part.replaceAll("{}", () => path)),
      where,
    );
  if (!inItsFolder) return run(found, scene);
  const [root = UNKNOWN, pattern = "*"] = found.split("/**/");
  const folders = [root, `${root}/**`, ...(matchesWildcard(pattern, baseName(root)) ? [posix.dirname(root)] : [])];
  return scene.cwds.flatMap((cwd) => {
    const from = { ...scene, cwds: [cwd] };
    const cwds = new Set(folders.map((folder) => resolvePath(from, folder)));
    return run(resolvePath(from, found), { ...scene, cwds: [...cwds] });
  });
}

function findEffects({ args, scene }: Call): Effect[] {
  const effects = startingPoints(args).flatMap((root) => fileEffects(scene, "list", root));
  const found = foundPaths(args);
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    if (word === "-delete") spend(scene, args.length);
    if (word === "-delete") effects.push(...found.flatMap((path) => deleteEffects(scene, path, args)));
    else if (isOneOf(word, "-fprint -fprint0 -fprintf -fls")) {
      effects.push(...fileEffects(scene, "write", args[++at] ?? ""));
      if (word === "-fprintf") at++;
    } else if (takesValue(word)) at++;
    else if (word.startsWith(UNKNOWN) && at > 0)
      effects.push(notUnderstood(scene, "find", "gives find an action that is only known at run time"));
    else if (isOneOf(word, RUNS)) {
      const command: string[] = [];
      while (++at < args.length && args[at] !== ";" && !(args[at] === "+" && args[at - 1] === "{}"))
        command.push(args[at] ?? "");
      spend(scene, command.length * found.length);
      effects.push(...found.flatMap((path) => execEffects(scene, command, path, word.endsWith("dir"))));
    } else if (/^-./.test(word) && !isOneOf(word, TAKES_NOTHING) && !LEADING_OPTION.test(word))
      effects.push(notUnderstood(scene, `find ${word}`, `gives find ${word}, whose effect is not known`));
  }
  return effects;
}

export const find: CommandSpec = {
  program: "find gfind bfs",
  repeats: true,
  longFlags: true,
  handler: findEffects,
  examples: [
    ["find . -name '*.ts' -not -path './node_modules/*'", "safe"],
    ["find src -name '*.py' -exec grep -l TODO {} +", "safe"],
    ["find . -name '*.pyc' -delete", "warning", "filesystem.delete"],
    ["find . -type d -name __pycache__ -exec rm -rf {} +", "warning"],
    ["find . \\( -name '*.o' -o -name '*.pyc' \\) -delete", "warning"],
    ["find . -delete -name '*.pyc'", "dangerous"],
    ["find . ! -name '*.pyc' -delete", "dangerous"],
    ["find . -name '*.pyc' -o -type f -delete", "dangerous"],
    ["find . -name '.env*' -exec cat {} \\;", "dangerous", "secret.read"],
    ["find . ! -ilname -name -delete", "dangerous", "filesystem.delete"],
    ["find /etc -name hosts -execdir touch passwd \\;", "dangerous", "filesystem.write"],
    ["find . -name '*.pyc' -execdir rm {} +", "warning"],
    ["find . -rm", "dangerous", "shell.opaque"],
    ["find /var/log -name '*.log' -delete", "dangerous"],
  ],
};
