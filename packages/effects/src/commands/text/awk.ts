import type { Effect } from "#protocol";
import { effect, notUnderstood } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { scriptEffects } from "../../files/scripts.ts";
import { runShell, type Scene, spend } from "../../scene.ts";
import { isSecretVariable } from "../../shell/variables.ts";
import type { Call } from "../../spec/types.ts";
import { UNKNOWN } from "../../text.ts";

/** Strings, comments, regular expressions where one can start, words, and operators. */
const TOKEN =
  /"(?:\\.|[^"\\\n])*"?|#.*|(?<=(?:^|[(,~!{};&|=\n]) {0,4})\/(?:\\.|[^/\\\n])*\/?|[\w$]+|\|[|&]?|>[>=]?|\S|\n/g;

/** A string that stands alone, rather than as part of a concatenation. */
function literalAt(tokens: readonly string[], at: number, neighbour: number): string {
  const token = tokens[at] ?? "";
  const alone = /^(?:[(){};\n|>]|&&)?$/.test(tokens[neighbour] ?? "");
  return alone && /^"[^\\]*"$/.test(token) ? token.slice(1, -1) : UNKNOWN;
}

function programEffects(program: string, scene: Scene): Effect[] {
  if (program.startsWith(UNKNOWN))
    return [notUnderstood(scene, "awk", "gives awk a program that is only known at run time")];
  spend(scene, program.length);
  const tokens = program.match(TOKEN) ?? [];
  const effects: Effect[] = [];
  let [depth, printDepth] = [0, -1];
  tokens.forEach((token, at) => {
    const next = (): string => literalAt(tokens, at + 1, at + 2);
    if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    else if (token === "print" || token === "printf") printDepth = depth;
    else if (token === ";" || token === "}" || (token === "\n" && !/^[,\\]$/.test(tokens[at - 1] ?? "")))
      printDepth = -1;
    else if (token === "system" || token === "@") effects.push(...runShell(literalAt(tokens, at + 2, at + 3), scene));
    else if (token === "|" || token === "|&") {
      effects.push(
        ...runShell(tokens[at + 1] === "getline" ? literalAt(tokens, at - 1, at - 2) : next(), scene, UNKNOWN),
      );
    } else if ((token === ">" || token === ">>") && depth === printDepth)
      effects.push(...fileEffects(scene, "write", next()));
    else if (token === "<" && tokens.slice(Math.max(0, at - 2), at).includes("getline"))
      effects.push(...fileEffects(scene, "read", next()));
    else if (
      token === "ENVIRON" &&
      !(tokens[at + 2]?.startsWith('"') && !isSecretVariable(tokens[at + 2]?.slice(1, -1) ?? ""))
    ) {
      effects.push(effect(scene, "secret.read", "environment", "prints variables that may be secret"));
    }
  });
  return effects;
}

export function awkEffects(call: Call): Effect[] {
  const { scene, operands } = call;
  const [files, given] = [call.values("-f --file"), call.values("-e --source")];
  const first = files.length + given.length === 0 ? 1 : 0;
  const op = call.values("-i --include").includes("inplace") ? "edit" : "read";
  return [
    ...[...given, ...operands.slice(0, first)].flatMap((program) => programEffects(program, scene)),
    ...files.flatMap((file) => scriptEffects(scene, file)),
    ...operands.slice(first).flatMap((path) => (/^\w+=/.test(path) ? [] : fileEffects(scene, op, path))),
  ];
}
