/**
 * An upper bound on the parser's work, found before it starts. The parser reads a substitution's text again at each
 * level that encloses it, so a character costs as much as the depth at which it may lie.
 */
export function parsingCost(text: string): number {
  let [cost, depth] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === "(" || character === "{" || character === "[") depth++;
    else if ((character === ")" || character === "}" || character === "]") && depth > 0) depth--;
    cost += 1 + depth;
  }
  return 4 + Math.floor(cost / 8);
}
