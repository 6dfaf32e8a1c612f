import { distance } from "fastest-levenshtein";

const LONGEST_WORD = 64;

function simplify(word: string): string {
  return word
    .slice(0, LONGEST_WORD)
    .toLowerCase()
    .replace(/[\s_-]/g, "");
}

/** The known word that was most likely meant, if one is close. */
export function closestWord(written: string, known: readonly string[]): string | undefined {
  const word = simplify(written);
  const ranked = known.map((candidate) => {
    const other = simplify(candidate);
    const edits = distance(word, other);
    const close =
      edits <= Math.max(word.length < 4 ? 1 : 2, word.length / 4) || (word.length >= 4 && other.includes(word));
    return { candidate, edits, close };
  });
  return ranked.filter(({ close }) => close).sort((a, b) => a.edits - b.edits)[0]?.candidate;
}

const MOST_LISTED = 12;

/** A sentence that offers the closest known word, or else all of them. */
export function suggest(written: string, known: readonly string[]): string {
  const closest = closestWord(written, known);
  if (closest !== undefined) return `Did you mean "${closest}"?`;
  if (known.length === 0) return "None is defined.";
  return known.length > MOST_LISTED ? "docs/policy.md lists what is known." : `Use one of: ${known.join(", ")}.`;
}
