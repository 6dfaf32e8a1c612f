const PLACEHOLDER = /\[hidden:[\w.-]+\]/g;

/** It stays as it is in JSON, and means nothing to a shell that could do harm. */
export function placeholderFor(name: string): string {
  return `[hidden:${name.replace(/[^\w.-]/g, "_").slice(-60) || "secret"}]`;
}

export function placeholdersIn(text: string): string[] {
  return text.match(PLACEHOLDER) ?? [];
}
