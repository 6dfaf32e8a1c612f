import type { Effect } from "#protocol";
import { builtInSpec } from "../commands/built-in-spec.ts";
import { asGuess, effect, notUnderstood } from "../effect.ts";
import { boundToInstructions } from "../files/instructions.ts";
import { baseName, resolvePath, rootOf } from "../files/paths.ts";
import { scriptEffects } from "../files/scripts.ts";
import { noteSwitch } from "../place/switches.ts";
import { type Scene, spend } from "../scene.ts";
import { applySpec } from "../spec/apply.ts";
import { specNamed } from "../spec/by-name.ts";
import type { CommandSpec } from "../spec/types.ts";
import { holdsSecret, isKnown, isOneOf, shown, UNKNOWN } from "../text.ts";
import { relyOn } from "../unread.ts";

/** An operator's spec wins over a built-in one, except for Holdpoint's own command. */
export function findSpec({ settings }: Pick<Scene, "settings">, name: string): CommandSpec | undefined {
  const own = settings.commands;
  const operators = own.length > 0 && name !== "holdpoint" ? specNamed(own, name) : undefined;
  // `python3.12`, `gcc-14` and `mkfs.ext4` are their families.
  const family = (): string =>
    name
      .slice(0, 64)
      .toLowerCase()
      .replace(/^(mkfs|fsck|mount)\..*|(?:-?\d[\d.]*|\.(?:exe|cmd|bat|phar|[cm]?js))$/, "$1");
  return operators ?? builtInSpec(name) ?? builtInSpec(family());
}

function unknownProgram(scene: Scene, name: string, args: readonly string[]): Effect {
  if (args.length === 1 && isOneOf(args[0], "--version --help")) {
    return effect(scene, "shell.run", name, `asks ${name}, a program that Holdpoint does not know, to describe itself`);
  }
  const safer = "The person you work for can describe this program under `commands` in the policy.";
  const made = notUnderstood(scene, name, `runs ${name}, a program that Holdpoint does not know`, safer);
  return asGuess(scene, made, args);
}

/** A program that is not understood may start a command among its words, as `chronic rm -rf src` does. */
const WRAPS_HARM =
  /(?:^|[\s=;&|/])(?:rm +-|git +(?:reset|clean|checkout|restore|push)\b|sudo |shred |dd +[io]f=)|\s-delete\b/;

function withoutGuesses(effects: Effect[], argv: readonly string[]): void {
  const guesses = effects.filter(({ program, traits }) => program === undefined && traits?.includes("guessed"));
  if (guesses.length > 0 && WRAPS_HARM.test(argv.join(" ")))
    for (const made of guesses) made.traits = made.traits?.filter((trait) => trait !== "guessed");
}

function effectsByPath(scene: Scene, path: string, argv: readonly string[], stdin: string | undefined): Effect[] {
  const [name = "", ...args] = argv;
  const spec = findSpec(scene, name);
  const resolved = resolvePath(scene, path);
  const { scope } = rootOf(scene, resolved);
  const installed =
    scope === "host"
      ? /\/s?bin\/[^/]+$/.test(resolved)
      : /\/(?:\.bin|(?:\.?venv|env|vendor)\/bin)\/[^/]+$/.test(resolved);
  if (spec && installed && !scene.reading.written.has(resolved)) return applySpec(spec, argv, scene, stdin);
  if (scope === "host" && installed && /^\/(?:usr\/)?s?bin\//.test(resolved))
    return [unknownProgram(scene, name, args)];
  // A project's file may be a wrapper for the program whose name it bears, or anything else.
  const asProgram = spec && !isOneOf(name, "test install") ? applySpec(spec, argv, scene, stdin) : [];
  const wrapsIt = asProgram.length > 0 && scope === "workspace" && !isOneOf(name, "sh bash");
  return [...asProgram, ...scriptEffects(scene, path, wrapsIt ? [] : args)];
}

/** A secret on the command line is shown, unless the program is a client or a build that needs it. */
function revealsSecret(effects: readonly Effect[], argv: readonly string[], stdin: string | undefined): boolean {
  if (!argv.some(holdsSecret) && !holdsSecret(stdin)) return false;
  return (
    !isOneOf(argv[0], "test [ wc true :") &&
    effects.every((made) => !made.network && !made.program && made.kind !== "shell.run")
  );
}

/** What running one program does. Every program has at least one effect that names it. */
export function programEffects(words: readonly string[], scene: Scene, stdin?: string): Effect[] {
  const path = words[0] ?? "";
  spend(scene, 8 + words.length + (words.reduce((size, word) => size + word.length, 0) >> 4));
  const name = baseName(path);
  relyOn(scene, name);
  if (!isKnown(name) || /[*?]|\[./.test(name)) {
    const safer = "Write the command out.";
    return [notUnderstood(scene, UNKNOWN, "runs a command that is only known at run time", safer)];
  }
  const argv = path === name ? words : words.with(0, name);
  const spec = path === name ? findSpec(scene, name) : undefined;
  const effects = boundToInstructions(scene, argv, stdin, () => {
    if (spec) return applySpec(spec, argv, scene, stdin);
    return path === name ? [unknownProgram(scene, name, argv.slice(1))] : effectsByPath(scene, path, argv, stdin);
  });
  if (effects.some(({ risk }) => risk === "dangerous")) for (const value of [...argv, stdin]) relyOn(scene, value);
  withoutGuesses(effects, argv);
  noteSwitch(argv, scene);
  if (findSpec(scene, name)?.repeats) for (const made of effects) if (made.program) made.times = "unknown";
  if (revealsSecret(effects, argv, stdin)) {
    const safer = 'Test whether it is set with `[ -n "$NAME" ]`.';
    effects.push(effect(scene, "secret.read", "environment", "shows the value of a secret variable", { safer }));
  }
  if (effects.every(({ program }) => program !== undefined)) {
    effects.unshift(
      effect(scene, "shell.read", name, effects.length > 0 ? "starts another command" : "changes nothing"),
    );
  }
  scene.reading.started?.push({ argv, effects: effects.filter(({ program }) => !program), inScript: !!scene.inScript });
  for (const made of effects) made.program ??= shown(name);
  return effects;
}
