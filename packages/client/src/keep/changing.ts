import type { Effect } from "#protocol";

/** A tool counts whatever its name says, since that is all that is known of it. */
export function mayChangeFiles(effects: Effect[]): boolean {
  return effects.some(({ kind }) => !kind.endsWith(".read") || kind === "tool.read");
}
