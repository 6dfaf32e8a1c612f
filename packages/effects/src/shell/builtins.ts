// The builtins that change the shell's own state. Those that do not are ordinary specs.
import type { Effect } from "#protocol";
import { isWithin } from "#protocol";
import { effect, notUnderstood, opaque } from "../effect.ts";
import { fileEffects } from "../files/file-effects.ts";
import { isSecretPath } from "../files/knowledge.ts";
import { inFolder, resolvePath } from "../files/paths.ts";
import { scriptEffects } from "../files/scripts.ts";
import { type Scene, variable } from "../scene.ts";
import { isFlag } from "../spec/arguments.ts";
import { holdsSecret, isKnown, SECRET, UNKNOWN } from "../text.ts";
import { settingEffects, withVariable } from "./environment.ts";
import { type Machine, type Outcome, unchanged } from "./machine.ts";
import { printed } from "./output.ts";
import { assign, currentFolder, isSecretVariable, merge, valuesOf } from "./variables.ts";

interface BuiltinCall {
  machine: Machine;
  name: string;
  args: readonly string[];
  scene: Scene;
  stdin: string | undefined;
  /** The builtin adds its effects here. */
  effects: Effect[];
}

type Builtin = (call: BuiltinCall) => Outcome;

const succeeds = (scene: Scene): Outcome => ({ ok: scene, failed: undefined, output: "" });
const operandsOf = (args: readonly string[]): string[] => args.filter((word) => !isFlag(word) && word !== "--");

function surelyExists(scene: Scene, path: string): boolean {
  const { cwd } = scene.context;
  return (
    path === "/tmp" ||
    path === scene.home ||
    scene.reading.folders.has(path) ||
    [cwd ?? scene.workspace, scene.workspace, ...scene.cwds.slice(0, 1)].some((folder) => isWithin(folder, path))
  );
}

const changeFolder: Builtin = ({ name, args, scene }) => {
  const [given] = operandsOf(args);
  const previous = variable(scene, name === "popd" ? "DIRSTACK" : "OLDPWD") ?? UNKNOWN;
  const searched = scene.variables.has("CDPATH") && !/^[./]/.test(given ?? "/");
  const folder =
    name === "popd" || given === "-"
      ? previous
      : searched || /^\+\d/.test(given ?? "")
        ? UNKNOWN
        : (given ?? (name === "cd" ? valuesOf(scene, "HOME")[0] : UNKNOWN) ?? UNKNOWN);
  const moved = folder.startsWith(UNKNOWN) ? { ...scene, cwds: [UNKNOWN] } : inFolder(scene, folder);
  const here = scene.cwds.length === 1 ? currentFolder(scene) : UNKNOWN;
  let ok = assign(moved, "OLDPWD", here);
  if (name !== "cd") ok = assign(ok, "DIRSTACK", name === "pushd" ? here : UNKNOWN);
  const certain =
    /^\.\.?(?:\/\.\.)*\/?$/.test(folder) || moved.cwds.every((path) => isKnown(path) && surelyExists(scene, path));
  return { ok, failed: certain ? undefined : scene, output: "" };
};

function showsVariables(scene: Scene): Effect {
  const safer = "Print the one variable that you need.";
  return effect(scene, "secret.read", "environment", "prints every variable, secrets among them", { safer });
}

const declare: Builtin = ({ name, args, scene: outer, effects }) => {
  const operands = operandsOf(args);
  const flags = args.filter(isFlag).join("");
  const prints =
    operands.length === 0
      ? !/[fF]/.test(flags) && name !== "local"
      : flags.includes("p") && operands.some(isSecretVariable);
  if (prints) effects.push(showsVariables(outer));
  if (flags.includes("n") && name !== "export")
    effects.push(notUnderstood(outer, name, "makes one variable stand for another"));
  let scene = outer;
  for (const word of operands) {
    const [, key, appends, value] = /^(\w+)(\+?)=(.*)$/s.exec(word) ?? [];
    if (name === "export" || flags.includes("x")) scene.reading.exported.add(key ?? word);
    if (key === undefined || value === undefined) {
      if (!/^\w+$/.test(word))
        effects.push(notUnderstood(scene, name, "sets variables that are only known at run time"));
      else if (name === "local") scene = assign(scene, word, UNKNOWN);
      continue;
    }
    effects.push(...settingEffects(scene, key, value));
    // Attributes change the value, and a read-only variable ignores later assignments.
    const altered = appends || /[ilu]/.test(flags);
    scene = withVariable(scene, key, altered ? UNKNOWN : value);
    if (name === "readonly" || flags.includes("r")) scene = assign(scene, `readonly ${key}`, "yes");
  }
  return succeeds(scene);
};

const read: Builtin = ({ name, args, scene, stdin, effects }) => {
  if (args.some((word) => /^-\w*C/.test(word)))
    effects.push(opaque(scene, name, "runs a command for each line that it reads"));
  const names = operandsOf(args).filter((word) => /^[A-Za-z_]\w*$/.test(word));
  const line = stdin?.trimEnd();
  const single =
    name === "read" &&
    names.length === 1 &&
    line !== undefined &&
    /^[^\s\\]+$/.test(line) &&
    !args.some((word) => /^-\w*[anNu]/.test(word));
  const value = single ? line : holdsSecret(stdin) ? SECRET : UNKNOWN;
  return unchanged(
    [...names, ...(names.length === 0 ? ["REPLY", "MAPFILE"] : [])].reduce(
      (next, key) => assign(next, key, value),
      scene,
    ),
  );
};

const set: Builtin = ({ args, scene, effects }) => {
  if (args.length === 0) effects.push(showsVariables(scene));
  const start = args.findIndex(
    (word, at) => word === "--" || (!/^[-+]/.test(word) && !/^[-+]\w*o$/.test(args[at - 1] ?? "")),
  );
  const options = (start < 0 ? args : args.slice(0, start)).join(" ");
  const exitsOnError = /\+\w*e|\+o errexit/.test(options)
    ? false
    : /-[a-z]*e|-o errexit/.test(options) || scene.exitsOnError;
  const next = { ...scene, exitsOnError };
  return succeeds(start < 0 ? next : assign(next, "@", args.slice(args[start] === "--" ? start + 1 : start)));
};

const source: Builtin = ({ args, scene, effects }) => {
  const [file = UNKNOWN, ...rest] = args;
  const path = resolvePath(scene, file);
  const activates =
    /\/(?:bin\/activate|nvm\.sh|\.cargo\/env|conda\.sh|sdkman-init\.sh|asdf\.sh|\.(?:bashrc|zshrc|profile|bash_profile))$/.test(
      path,
    );
  if (activates && !scene.reading.written.has(path)) {
    effects.push(effect(scene, "shell.run", file, `sets up the shell from ${file}`));
    return unchanged(scene);
  }
  effects.push(
    ...(isSecretPath(path)
      ? fileEffects(scene, scene.inScript ? "load" : "read", file)
      : scriptEffects(scene, file, rest, true)),
  );
  // The file may set any variable.
  scene.reading.sourced = true;
  return unchanged({ ...scene, variables: new Map([...scene.variables.keys()].map((key) => [key, UNKNOWN])) });
};

/** `trap` and `alias` keep a command for later. */
const defer: Builtin = ({ machine, name, args, scene, effects }) => {
  const operands = operandsOf(args);
  const commands =
    name === "trap"
      ? operands.slice(0, operands.length > 1 ? 1 : 0)
      : operands.flatMap((word) => (word.includes("=") ? [word.slice(word.indexOf("=") + 1)] : []));
  if (name === "alias" && commands.length > 0)
    effects.push(notUnderstood(scene, name, "changes what a command's name means"));
  for (const command of commands) machine.deferred.push({ command, scene });
  return succeeds(scene);
};

const evaluate: Builtin = ({ machine, args, scene, stdin, effects }) => {
  const text = (args[0] === "--" ? args.slice(1) : args).join(" ");
  if (text.includes(UNKNOWN))
    effects.push(opaque(scene, UNKNOWN, "runs text that is only known at run time", "Write the command out."));
  return machine.text(text, scene, stdin);
};

const forget: Builtin = ({ args, scene, effects }) => {
  const names = operandsOf(args);
  effects.push(...names.filter((key) => key.startsWith("HOLDPOINT_")).flatMap((key) => settingEffects(scene, key, "")));
  return succeeds(names.reduce((next, key) => assign(next, key, key === "IFS" ? " \t\n" : UNKNOWN), scene));
};

const BUILTINS: readonly (readonly [names: string, builtin: Builtin])[] = [
  ["cd pushd popd", changeFolder],
  ["export declare typeset local readonly", declare],
  ["read mapfile readarray getopts", read],
  ["set", set],
  ["source .", source],
  ["trap alias", defer],
  ["eval", evaluate],
  ["unset", forget],
  ["exit", () => ({ ok: undefined, failed: undefined, output: "" })],
  [
    "shift",
    ({ args, scene }) =>
      unchanged(
        assign(
          scene,
          "@",
          args.length > 0 || valuesOf(scene, "@").includes(UNKNOWN) ? UNKNOWN : valuesOf(scene, "@").slice(1),
        ),
      ),
  ],
  [
    "let",
    ({ args, scene }) =>
      unchanged(args.reduce((next, word) => merge(next, assign(next, /^\w*/.exec(word)?.[0] ?? "", UNKNOWN)), scene)),
  ],
];

const printToVariable: Builtin = ({ args, scene, effects }) => {
  const [, key = "", ...rest] = args;
  effects.push(...settingEffects(scene, key, printed(rest)));
  return succeeds(assign(scene, key, rest.some(holdsSecret) ? SECRET : printed(rest)));
};

const BY_NAME = new Map(BUILTINS.flatMap(([names, builtin]) => names.split(" ").map((name) => [name, builtin])));

export function findBuiltin(name: string, args: readonly string[]): Builtin | undefined {
  if (name === "printf" && args[0] === "-v") return printToVariable;
  return BY_NAME.get(name);
}
