import type { Facts, ShownFile } from "#protocol";
import { isSecretPath } from "../files/knowledge.ts";
import { HIDDEN } from "./index.ts";
import type { Redactor } from "./known-secrets.ts";
import { namesSecret } from "./secret-names.ts";

const IS_SECRET = /\bkind["']?\s*:\s*["']?Secret\b/;
const SECRET_DATA = /^[ \t-]*["']?(?:data|stringData)["']?[ \t]*:/;
const INLINE_SECRET_DATA = /(\b(?:data|stringData)["']?\s*:\s*\{)((?:"(?:[^"\\]|\\.)*"|[^}"])*)/g;
const ENTRY = /^([ \t-]*["']?([\w.-]+)["']?[ \t]*[:=][ \t]*)(\S.*)?$/;

const indentOf = (line: string): number => line.search(/[^ \t-]|$/);

/** Hides what only a file's layout marks as secret: a Secret's data, a block under a secret name, or a named value. */
function hideByLayout(document: string): string {
  const isSecret = IS_SECRET.test(document);
  const text = isSecret ? document.replace(INLINE_SECRET_DATA, `$1${HIDDEN}`) : document;
  let block: { indent: number; keysAt?: number } | undefined;
  let isNamedSecret = false;
  const hideLine = (line: string): string => {
    const indent = indentOf(line);
    if (indent === line.length) return line;
    const [, lead = "", key = "", value] = ENTRY.exec(line) ?? [];
    if (block && indent > block.indent) {
      block.keysAt ??= indent;
      return indent === block.keysAt && /:[ \t]*$/.test(lead) ? lead + HIDDEN : line.slice(0, indent) + HIDDEN;
    }
    block = undefined;
    if (isSecret && SECRET_DATA.test(line)) block = { indent };
    const hides = (isNamedSecret && /^(?:value|default)$/.test(key)) || (namesSecret(key) && /^[|>]/.test(value ?? ""));
    const name = key === "name" ? value : /^variable\s+(\S+)/.exec(line)?.[1];
    if (name !== undefined) isNamedSecret = namesSecret(name.replace(/[^\w.-]/g, ""));
    if (!hides) return line;
    block = { indent, keysAt: -1 };
    return lead + HIDDEN;
  };
  return text.split(/\r?\n/).map(hideLine).join("\n");
}

/** The files that an action reads as instructions, as an approver may see them. */
export function shownFiles({ instructions = {} }: Facts, hide: Redactor): ShownFile[] {
  const files = Object.values(instructions).flat();
  // A file that two sources share is described by the first.
  return files
    .filter(({ text, note }) => text !== undefined || note !== undefined)
    .map(({ path, text, note }) => {
      // A caller's own facts may hold anything.
      if (isSecretPath(path)) return { path: hide(path), note: "not shown: it may hold secrets" };
      const masked = text
        ?.split(/^(?=---)/m)
        .map(hideByLayout)
        .join("");
      return { path: hide(path), text: masked && hide(masked), note: note && hide(note) };
    });
}
