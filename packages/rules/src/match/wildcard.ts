// Globs are matched here, not through regular expressions: an agent chooses the text, and a backtracking engine
// takes minutes over `*a*a*a*a*b` and a long name.

/** `*` is any run of characters and `?` is one. Takes at most pattern length times text length steps. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let at = 0;
  let star = -1;
  let resume = 0;
  for (let index = 0; index < text.length; ) {
    const wanted = pattern[at];
    if (wanted === "*") {
      star = ++at;
      if (at === pattern.length) return true;
      resume = index;
    } else if (wanted === "?" || wanted === text[index]) {
      at++;
      index++;
    } else if (star >= 0) {
      at = star;
      index = ++resume;
    } else return false;
  }
  while (pattern[at] === "*") at++;
  return at === pattern.length;
}

export function matchesAny(patterns: readonly string[], text: string): boolean {
  return patterns.some((pattern) => matchesWildcard(pattern, text));
}

const INNERMOST_BRACES = /\{([^{}]*)\}/;

/** `*.{pem,key}` gives `*.pem` and `*.key`. */
export function expandBraces(pattern: string): string[] {
  const found = INNERMOST_BRACES.exec(pattern);
  if (!found) return [pattern];
  const [before, after] = [pattern.slice(0, found.index), pattern.slice(found.index + found[0].length)];
  return [...new Set((found[1] ?? "").split(",").flatMap((choice) => expandBraces(before + choice.trim() + after)))];
}

/** The runs of letters and digits in a text, in lower case. */
export function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[a-z\d]+/g) ?? [];
}

/** The words that every text matching the pattern must hold whole. */
export function requiredWords(pattern: string): string[] {
  return (pattern.toLowerCase().match(/[a-z\d*?]+/g) ?? []).filter((word) => !/[*?]/.test(word));
}
