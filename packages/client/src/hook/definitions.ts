import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ifPresent, isObject, readText } from "../state.ts";
import type { Fields } from "./host.ts";

// Skills and subagents are Markdown files. Their front matter can start programs, or send the work to another machine.

const DEEPEST = 4;

function markdownIn(folder: string, depth = 1): string[] {
  const names = depth > DEEPEST ? [] : (ifPresent(() => readdirSync(folder)) ?? []);
  if (depth > 1 && names.includes("SKILL.md")) return [join(folder, "SKILL.md")];
  return names.flatMap((name) => {
    const path = join(folder, name);
    const found = statSync(path, { throwIfNoEntry: false });
    if (found?.isDirectory()) return markdownIn(path, depth + 1);
    return found?.isFile() && name.endsWith(".md") ? [path] : [];
  });
}

function mappingsIn(value: unknown): Fields[] {
  if (Array.isArray(value)) return value.flatMap(mappingsIn);
  return isObject(value) ? [value, ...Object.values(value).flatMap(mappingsIn)] : [];
}

/**
 * Every mapping, at any depth, in the front matter of the files that define `name`. Depth is ignored because hosts
 * accept a colon in an unquoted description, after which a strict reader nests the keys that follow.
 */
export async function definitionOf(name: string, folders: string[]): Promise<Fields[]> {
  const wanted = (name.split(/[:/]/).at(-1) ?? "").trim().toLowerCase();
  const mappings: Fields[] = [];
  for (const path of [...new Set(folders)].flatMap((folder) => markdownIn(folder))) {
    const head = /^\s*---[^\n]*\n(.*?)\n---/s.exec(readText(path) ?? "")?.[1] ?? "";
    const isNamedSo = [basename(path, ".md"), basename(dirname(path))].some((part) => part.toLowerCase() === wanted);
    if (!isNamedSo && !head.toLowerCase().includes(wanted)) continue;
    const { parseDocument } = await import("yaml");
    const own = mappingsIn(parseDocument(head, { logLevel: "silent" }).toJS());
    if (isNamedSo || own.some((fields) => String(fields.name).toLowerCase() === wanted)) mappings.push(...own);
  }
  return mappings;
}
