import type { Effect } from "#protocol";
import { notUnderstood, opaque } from "../../effect.ts";
import { emptyingEffects, fileEffects } from "../../files/file-effects.ts";
import { scriptEffects } from "../../files/scripts.ts";
import { runShell, type Scene } from "../../scene.ts";
import type { Call } from "../../spec/types.ts";
import { UNKNOWN } from "../../text.ts";

/** The index just past the next unescaped delimiter, or undefined if there is none. */
function past(script: string, from: number, delimiter: string, isPattern: boolean): number | undefined {
  let inBrackets = false;
  for (let at = from; at < script.length; at++) {
    if (inBrackets) inBrackets = script[at] !== "]";
    else if (script[at] === "\\") at++;
    else if (script[at] === delimiter) return at + 1;
    else if (isPattern && script[at] === "[") [inBrackets, at] = [true, at + (script[at + 1] === "^" ? 2 : 1)];
  }
  return undefined;
}

function skip(pattern: RegExp, script: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(script) ? pattern.lastIndex : at;
}

const LINE = /[^\n]*/y;

/** Finds the few sed commands that reach outside the stream: `e`, `r`, `w`, and the `e` and `w` flags of `s`. */
function sedScriptEffects(script: string, scene: Scene): Effect[] {
  const effects: Effect[] = [];
  let at: number | undefined = 0;
  while (at !== undefined && at < script.length) {
    const command: string = script[at++] ?? "";
    if (command === "/") at = past(script, at, "/", true);
    else if (command === "\\") at = past(script, at + 1, script[at] ?? "", true);
    else if ("aic".includes(command)) at = skip(/(?:\\.|[^\n\\])*/sy, script, at);
    else if (command === "#") at = skip(LINE, script, at);
    else if (":btT".includes(command)) at = skip(/[^\n;]*/y, script, at);
    else if (command === "s" || command === "y") {
      const delimiter: string = script[at] ?? "";
      const middle = past(script, at + 1, delimiter, command === "s");
      at = middle && past(script, middle, delimiter, false);
    } else if ("rRwWe".includes(command)) {
      const end = skip(LINE, script, at);
      const argument = script.slice(at, end).trim();
      if (command === "e")
        effects.push(opaque(scene, "sed", "has sed run text as a command"), ...runShell(argument, scene));
      else effects.push(...fileEffects(scene, "rR".includes(command) ? "read" : "write", argument));
      at = end;
    }
    if (at !== undefined && (command === "s" || command === "/")) at = skip(/[gpiImM\d]*/y, script, at);
  }
  return at === undefined || script === UNKNOWN
    ? [...effects, notUnderstood(scene, "sed", "gives sed a script that cannot be read")]
    : effects;
}

export function sedEffects(call: Call): Effect[] {
  const { scene } = call;
  const inPlace = call.args.some((word) => /^(?:-[nErszu]*[iI]|--i)/.test(word));
  // BSD sed takes the backup suffix as a word of its own.
  const operands = inPlace && /^(?:|\.\w+)$/.test(call.operands[0] ?? "-") ? call.operands.slice(1) : call.operands;
  const given = call.values("-e --expression").filter((script) => script !== "");
  const files = call.values("-f --file");
  const first = given.length + files.length === 0 ? 1 : 0;
  const suffix = call.args.map((word) => /^(?:-[nErszu]*i|--in-place=)(\.\w+|~)$/.exec(word)?.[1]).find(Boolean);
  const paths = operands.slice(first);
  const script = [...given, ...operands.slice(0, first)].join("\n");
  const keepsNothing = /^(?:1,\$|\/\.\*\/|\/\^\/)?d$/.test(script) || (call.has("-n --quiet") && !/p/i.test(script));
  return [
    ...sedScriptEffects(script, scene),
    ...files.flatMap((file) => scriptEffects(scene, file)),
    ...paths.flatMap((path) => fileEffects(scene, inPlace ? "edit" : "read", path)),
    ...(inPlace && !suffix && keepsNothing ? paths.flatMap((path) => emptyingEffects(scene, path)) : []),
    ...(suffix ? paths.flatMap((path) => fileEffects(scene, "write", path + suffix)) : []),
  ];
}
