import type { Effect } from "#protocol";

/**
 * Stands for a part of an action that was left unread. That part may hold the worst there is, so every policy blocks it.
 * `why` follows "This", and `safer` tells the agent what to do next.
 */
export function unread(why: string, safer: string, kind: "shell.opaque" | "tool.opaque" = "shell.opaque"): Effect {
  return {
    kind,
    target: "unknown",
    scope: "unknown",
    network: false,
    risk: "dangerous",
    why,
    traits: ["unread"],
    safer,
  };
}
