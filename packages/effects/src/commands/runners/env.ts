import type { Effect } from "#protocol";
import { effect, notUnderstood } from "../../effect.ts";
import { runProgram, type Scene } from "../../scene.ts";
import { leadingAssignments, settingEffects } from "../../shell/environment.ts";
import { assign, isSecretVariable, valuesOf } from "../../shell/variables.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isKnown, isOneOf, UNKNOWN } from "../../text.ts";

function showsEnvironment(scene: Scene): Effect[] {
  return [
    effect(scene, "secret.read", "environment", "prints variables that may be secret", {
      safer: "Print the one variable that you need, such as `printenv PATH`.",
    }),
  ];
}

/** `NAME=value ... command`, as `env` and `sudo` take it. */
export function assignAndRun(call: Call): Effect[] {
  const { scene, effects, argv } = leadingAssignments(call.scene, call.operands);
  return [...effects, ...runProgram(argv, scene, call.stdin)];
}

const PIECE = /\\.|\$\{\w+\}|[^\\$'"#\s]+|./gs;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", f: "\f", v: "\v", _: " " };

/** The words of `env -S`, which has quotes and comments like a shell's, but no operators. */
function splitString(text: string, scene: Scene): string[] {
  const words: string[] = [];
  let [quote, isOpen] = ["", false];
  const add = (more: string): void => {
    words.push((isOpen ? (words.pop() ?? "") : "") + more);
    isOpen = true;
  };
  for (const [piece] of text.matchAll(PIECE)) {
    if (piece === quote) quote = "";
    else if (quote === "'") add(/^\\['\\]$/.test(piece) ? piece.slice(1) : piece);
    else if (!quote && (piece === "\\c" || (piece === "#" && !isOpen))) break;
    else if (!quote && /^(?:\s|\\_)$/.test(piece)) isOpen = false;
    else if (!quote && isOneOf(piece, `' "`)) {
      quote = piece;
      add("");
    } else if (piece.startsWith("${")) {
      const name = piece.slice(2, -1);
      add(scene.variables.has(name) && !scene.reading.exported.has(name) ? UNKNOWN : (valuesOf(scene, name)[0] ?? ""));
    } else add(piece.startsWith("\\") ? (ESCAPES[piece.slice(1)] ?? piece.slice(1)) : piece);
  }
  return words;
}

function envEffects(call: Call): Effect[] {
  const { flags, program } = call;
  const clears = call.has("-i --ignore-environment") || call.operands[0] === "-";
  const operands = call.operands[0] === "-" ? call.operands.slice(1) : call.operands;
  const names = call.values("-u --unset");
  const lost = clears ? [...call.scene.variables.keys(), "HOME", "TMPDIR"] : names;
  const scene = lost.reduce((next, name) => assign(next, name, UNKNOWN), call.scene);
  const effects = names.flatMap((name) => settingEffects(scene, name, ""));
  const at = flags.findIndex(({ name }) => isOneOf(name, "-S --split-string"));
  // Flags after `-S` may be the command's own, and a second `-C` starts from the same folder as the first.
  if ((at >= 0 && at < flags.length - 1) || call.values("-C --chdir").length > 1)
    effects.push(notUnderstood(scene, program, `gives ${program} flags whose joint effect is not known`));
  if (at >= 0) {
    const words = splitString(flags[at]?.value ?? "", call.scene);
    return [...effects, ...runProgram([program, ...words, ...call.operands], scene, call.stdin)];
  }
  const prints = !clears && operands.every((word) => word.includes("="));
  return [...effects, ...(prints ? showsEnvironment(scene) : assignAndRun({ ...call, scene, operands }))];
}

export const envCommands: CommandSpec[] = [
  {
    program: "env cross-env",
    flagsFirst: true,
    listsEveryFlag: true,
    flags: {
      "-u --unset -S --split-string": "text",
      "-C --chdir": "cwd",
      "-i --ignore-environment -0 --null -v --debug": "switch",
      "--block-signal --default-signal --ignore-signal": "attached",
    },
    handler: envEffects,
    examples: [
      ["env A=1 ls", "safe"],
      ["env", "dangerous", "secret.read"],
      ["env LD_PRELOAD=./a.so ls", "dangerous"],
      ["env -S 'nice #' rm -rf src", "dangerous", "filesystem.delete"],
      ["env -C /tmp -C . rm -rf src", "dangerous"],
      [`export d=dist; env -u d sh -c 'rm -rf "./$d"'`, "dangerous"],
    ],
  },
  {
    program: "printenv",
    handler: ({ operands, scene }) =>
      operands.length === 0 || operands.some((name) => !isKnown(name) || isSecretVariable(name))
        ? showsEnvironment(scene)
        : [],
    examples: [
      ["printenv PATH", "safe"],
      ["printenv GITHUB_TOKEN", "dangerous"],
    ],
  },
];
