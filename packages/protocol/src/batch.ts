import type { Action, SingleAction } from "./action.ts";

/** A batch's parts, or else the action alone. */
export function actionsIn(action: Action): SingleAction[] {
  return action.kind === "batch" ? action.parts : [action];
}

/** The action, with `change` applied to each part of a batch. */
export function mapActions<Changed>(
  action: Action,
  change: (single: SingleAction, index: number) => Changed,
): Changed | { kind: "batch"; parts: Changed[] } {
  return action.kind === "batch" ? { kind: "batch", parts: action.parts.map(change) } : change(action, 0);
}
