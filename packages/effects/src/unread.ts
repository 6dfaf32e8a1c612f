import type { Effect } from "#protocol";
import type { Scene } from "./scene.ts";
import { UNREAD } from "./text.ts";

/** Says that an effect depends on this value. If a limit kept the value from being worked out, the action is unread. */
export function relyOn(scene: Scene, value: string | undefined): void {
  if (value?.includes(UNREAD))
    scene.reading.unread ??= "a path or value that it uses is too long, or has too many possibilities, to follow";
}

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
