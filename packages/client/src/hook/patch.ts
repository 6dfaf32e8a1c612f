import type { Action } from "#protocol";
import { write } from "./actions.ts";
import { malformed } from "./fields.ts";

const HEADER = /^\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/s;
const FRAME = /^\*\*\* (?:Begin Patch|End Patch|End of File|Environment ID:.*)$/;

/** Codex trims Unicode white space, which includes U+0085, around a header. */
const trim = (line: string): string => line.replace(/^[\s\u0085]+/, "").replace(/(?<![\s\u0085])[\s\u0085]+$/, "");

/**
 * The file actions in the text of an `apply_patch` call. An indented header counts too: Codex accepts one, and taking
 * a line of context for a header can only add an action.
 */
export function patchActions(patch: string): Action[] {
  const sections: { verb: string; path: string; lines: string[] }[] = [];
  for (const line of patch.split("\n")) {
    const [, verb, path = ""] = HEADER.exec(trim(line)) ?? [];
    if (verb) sections.push({ verb, path: trim(path), lines: [] });
    else if (!FRAME.test(trim(line))) sections.at(-1)?.lines.push(line);
  }
  if (sections.length === 0 || sections.some(({ path }) => !path)) throw malformed("the patch does not name its files");
  return sections.flatMap(({ verb, path, lines }, index): Action[] => {
    if (verb === "Delete File") return [{ kind: "file", op: "delete", path }];
    if (verb === "Add File") return write(path, lines.map((line) => line.replace(/^\+/, "")).join("\n"));
    if (verb === "Update File") return sections[index + 1]?.verb === "Move to" ? [] : write(path, lines.join("\n"));
    const from = sections[index - 1];
    if (from?.verb !== "Update File") throw malformed("the patch moves a file that it does not name");
    return [{ kind: "file", op: "move", path: from.path, to: path }, ...write(path, lines.join("\n"))];
  });
}
