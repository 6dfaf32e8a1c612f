/** Shortens text, and says so. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const kept = text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
  return `${kept}… [${text.length - kept.length} more characters]`;
}

/** Odd spaces count too: a shell does not split words at them, although a reader would. */
export const HIDDEN_CHARACTER = /((?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}])/gu;

/** Spells out control, invisible and direction-changing characters, so that text cannot hide or restyle itself. */
export function visible(text: string): string {
  return text.replace(HIDDEN_CHARACTER, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
