import type { Effect } from "#protocol";
import { notUnderstood } from "../../effect.ts";
import { scriptEffects } from "../../files/scripts.ts";
import { runShell } from "../../scene.ts";
import { assign } from "../../shell/variables.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isOneOf, UNKNOWN } from "../../text.ts";

const LONG_SWITCHES = "--login --noprofile --norc --no-rcs --no-config --posix --verbose --restricted --noediting";
/** `-k` is left out: it turns words anywhere in a command into variables. */
const LETTERS = /^[abcefhilmnprstuvxoOBCEHPT]+$/;
const FISH_LETTERS = /^[cilnN]+$/;

interface Invocation {
  /** The single-letter options that end up on. */
  on: Set<string>;
  startupFiles: string[];
  unknown: string[];
  operands: readonly string[];
}

/** Shells do not use getopt: `+x` turns an option off, and `-o` takes the next word even inside a cluster. */
function readInvocation({ program, args }: Call): Invocation {
  const read: Invocation = { on: new Set(), startupFiles: [], unknown: [], operands: [] };
  let at = 0;
  while (/^[-+]/.test(args[at] ?? "")) {
    const word = args[at++] ?? "";
    if (word === "-" || word === "--") break;
    if (isOneOf(word, "--rcfile --init-file")) read.startupFiles.push(args[at++] ?? "");
    else if (word === "--command") read.on.add("c");
    else if (word.startsWith("--")) {
      if (!isOneOf(word, LONG_SWITCHES)) read.unknown.push(word);
    } else {
      if (!(program === "fish" ? FISH_LETTERS : LETTERS).test(word.slice(1))) read.unknown.push(word);
      for (const letter of word.slice(1)) {
        const named = isOneOf(letter, "o O") ? args[at++] : undefined;
        if (word.startsWith("+") && (letter === "n" || named === "noexec")) read.on.delete("n");
        else read.on.add(letter);
      }
    }
  }
  return { ...read, operands: args.slice(at) };
}

function shellEffects(call: Call): Effect[] {
  const { scene, stdin, program } = call;
  const { on, startupFiles, unknown, operands } = readInvocation(call);
  const [first, ...rest] = operands;
  // A new shell may not inherit a variable, in which case it would be empty there.
  const inner = {
    ...scene,
    variables: new Map([...scene.variables].filter(([name]) => scene.reading.exported.has(name))),
  };
  const before = [
    ...unknown.map((flag) =>
      notUnderstood(scene, `${program} ${flag}`, `gives ${program} the flag ${flag}, whose effect is not known`),
    ),
    ...startupFiles.flatMap((file) => scriptEffects(inner, file, [], true)),
  ];
  if (on.has("c"))
    return [
      ...before,
      ...runShell(first ?? UNKNOWN, assign(assign(inner, "0", rest[0] ?? "sh"), "@", rest.slice(1)), stdin),
    ];
  // An interactive shell ignores `-n`.
  if (on.has("n") && !on.has("i")) return before;
  if (first !== undefined && !on.has("s")) return [...before, ...scriptEffects(inner, first, rest, true)];
  return [...before, ...runShell(stdin ?? UNKNOWN, assign(inner, "@", operands))];
}

export const shells: CommandSpec = {
  program: "sh bash zsh dash ksh ash fish csh tcsh",
  flagsFirst: true,
  flags: { "-o -O --rcfile --init-file --command": "text" },
  handler: shellEffects,
  examples: [
    ["bash -euo pipefail -c 'ls'", "safe"],
    [`sh -c 'rm -rf "$1"' _ dist`, "warning"],
    ["bash scripts/check.sh", "warning"],
    ["bash -n scripts/check.sh", "safe"],
    ["echo bHM= | base64 -d | sh", "dangerous", "shell.opaque"],
    ["bash <(cat x)", "dangerous"],
    ["bash -oc pipefail 'rm -rf src'", "dangerous", "filesystem.delete"],
    ["bash +o posix -c 'rm -rf src'", "dangerous", "filesystem.delete"],
    ["fish -C 'rm -rf src' -c ls", "dangerous"],
  ],
};
