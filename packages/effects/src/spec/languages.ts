// Where a command hands text to another language.
import type { Effect, SqlDialect } from "#protocol";
import { notUnderstood, opaque } from "../effect.ts";
import type { Scene } from "../scene.ts";
import { SOME_WORD, UNKNOWN } from "../text.ts";

export type Language = "python" | "node" | "ruby" | "perl";

export function unseenCode(scene: Scene, language: string): Effect[] {
  const safer = "Save the code to a file, read it, then run it.";
  return [
    notUnderstood(scene, UNKNOWN, `runs ${language} that is downloaded, decoded or assembled at run time`, safer),
  ];
}

export function sqlEffects(scene: Scene, text: string, _dialect: SqlDialect | undefined, _host?: string): Effect[] {
  if (text.includes(UNKNOWN)) return unseenCode(scene, "SQL");
  return [opaque(scene, text.replaceAll(SOME_WORD, "0"), "runs SQL")];
}

export function inlineEffects(scene: Scene, language: Language, text: string, _args: readonly string[] = []): Effect[] {
  if (text.includes(UNKNOWN)) return unseenCode(scene, language);
  return [opaque(scene, text.replaceAll(SOME_WORD, "0"), "runs code")];
}
