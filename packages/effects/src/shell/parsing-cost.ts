/** A substitution that plainly ends within a few characters: no quote, comment or `case` can hide its closer. */
const PLAIN_SUBSTITUTION = /[$<>]\((?:(?!case)[^()'"`\\#<{[]|'[^'()]{0,200}'|"[^"()`\\{[]{0,200}"){0,200}\)/y;

/** The parser stops descending at this depth. */
const DEEPEST = 256;

/**
 * An upper bound on the parser's work, found before it starts. The parser reads the text of a substitution again at
 * each level that encloses it, so each one that may stay open costs the rest of the text. Here-documents on one line
 * cost the square of their number.
 */
export function parsingCost(text: string): number {
  let [characters, open, hereDocuments] = [text.length, 0, 0];
  const openers = /[$<>]\(|<</g;
  for (let match = openers.exec(text); match; match = openers.exec(text)) {
    PLAIN_SUBSTITUTION.lastIndex = match.index;
    if (match[0] === "<<") hereDocuments++;
    else if (open < DEEPEST && !PLAIN_SUBSTITUTION.test(text))
      [characters, open] = [characters + text.length - match.index, open + 1];
  }
  return 4 + Math.floor(characters / 4 + hereDocuments ** 2 / 100);
}
