/** A substitution that plainly ends within a few characters: no quote, comment or `case` can hide its closer. */
const PLAIN_SUBSTITUTION = /[$<>]\((?:(?!case)[^()'"`\\#<{[]|'[^'()]{0,200}'|"[^"()`\\{[]{0,200}"){0,200}\)/y;

const VARIABLE = String.raw`\$(?=\w)|\$\{\w{1,64}\}|\$\((?:(?!case)[\w ./-]){1,200}\)`;
const PLAIN_PIECE = String.raw`(?:[\w \t./~>&|;=:,+*@%-]|${VARIABLE}|'[^'\n]{0,200}'|"(?:[^"$\x60\\\n]|${VARIABLE}){0,200}")`;

/** A line with nothing that could hide or fake a here-document, which may end by opening one. */
const PLAIN_LINE = new RegExp(
  String.raw`[ \t]*#.*\n|${PLAIN_PIECE}{0,400}(?:<< ?(['"]?)(\w{1,64})\1(?: ${PLAIN_PIECE}{0,200})?)?\n`,
  "y",
);

/** The text without the here-documents that certainly are such, and that the parser merely skips. */
function withoutPlainBodies(text: string): string {
  let [kept, at] = ["", 0];
  for (let lines = 0; lines < 256; lines++) {
    PLAIN_LINE.lastIndex = at;
    const [line, quote, delimiter] = PLAIN_LINE.exec(text) ?? [];
    if (line === undefined) break;
    [kept, at] = [kept + line, at + line.length];
    if (delimiter === undefined) continue;
    const end = text.indexOf(`\n${delimiter}\n`, at - 1);
    const after = end < 0 ? text.length : end + 1;
    if (!quote && /\$[({[]|[`\\]/.test(text.slice(at, after))) break;
    at = after;
  }
  return kept + text.slice(at);
}

/** The parser stops descending at this depth. */
const DEEPEST = 256;

/**
 * An upper bound on the parser's work, found before it starts. The parser reads the text of a substitution again at
 * each level that encloses it, so each one that may stay open costs the rest of the text. Here-documents on one line
 * cost the square of their number.
 */
export function parsingCost(whole: string): number {
  const text = whole.length > 4096 ? withoutPlainBodies(whole) : whole;
  let characters = text.length;
  let open = 0;
  let hereDocuments = 0;
  const openers = /[$<>]\(|<</g;
  for (let match = openers.exec(text); match; match = openers.exec(text)) {
    PLAIN_SUBSTITUTION.lastIndex = match.index;
    if (match[0] === "<<") hereDocuments++;
    else if (open < DEEPEST && !PLAIN_SUBSTITUTION.test(text)) {
      characters += text.length - match.index;
      open++;
    }
  }
  return 4 + Math.floor(whole.length / 64 + characters / 4 + hereDocuments ** 2 / 100);
}
