import { readsSecret } from "#protocol";
import { isBlocked } from "./block.ts";
import { type Draft, detailOf, moveTo, order } from "./draft.ts";
import { spend } from "./limits.ts";
import { need } from "./world.ts";

const EDITS = /^(filesystem\.(write|delete|permissions)|git\.(write|discard))$/;

/** The only way into `allowed` and `approved`, so that neither a rule nor a person lets an action past a limit. */
export function proceed(draft: Draft, state: "allowed" | "approved", next: string): Draft {
  const { effects, measured } = detailOf(draft);
  const { execution, session, digest } = draft.record;
  // Rows are charged when they are committed. Those of an earlier run were rolled back.
  const paid = spend(draft, "take", execution?.task === "apply" ? measured : undefined);
  if (isBlocked(paid)) return paid;
  if (effects.some(readsSecret)) need(draft.world, "markSecretRead", { session });
  const moved = moveTo(paid, state, next);
  // An edit ends a failure streak even if it is never reported. One that fails again and again does not.
  return effects.some(({ kind }) => EDITS.test(kind)) ? order(moved, { type: "endStreak", spared: digest }) : moved;
}

/** Proceeds on the ruling that the draft holds. */
export function allow(draft: Draft): Draft {
  const { execute, ruling } = draft.record;
  const waits = "The executor runs it as soon as it has room. Do not run it yourself.";
  return proceed(draft, "allowed", execute ? ruling.next.replace("Go ahead.", waits) : ruling.next);
}
