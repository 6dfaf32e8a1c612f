// Loops are followed item by item while that is cheap. Beyond that, a loop whose items change nothing is widened.

import type { Effect } from "#protocol";
import { isGlob } from "../files/paths.ts";
import { type Scene, TooComplex } from "../scene.ts";
import { isKnown, UNKNOWN } from "../text.ts";
import type { Machine } from "./machine.ts";
import { assign, isSettled, merge } from "./variables.ts";

/** Runs a loop's body once, and gives the scene after it. */
type Round = (scene: Scene) => Scene;

interface Loop {
  name: string;
  items: readonly string[];
  /** The source text of its body. */
  body: string;
  round: Round;
}

const MOST_ROUNDS = 12;
/** How many passes through a body, with those of the loops around it, are followed without trying to widen. */
const MOST_UNROLLED = 64;

/** Goes round until another round could show nothing new. Each round can only make values less known. */
export function repeat({ effects }: Machine, start: Scene, round: Round): Scene {
  let scene = start;
  for (let rounds = 0; rounds < MOST_ROUNDS; rounds++) {
    const before = effects.length;
    const next = merge(scene, round(scene));
    for (const made of effects.slice(before)) made.times = "unknown";
    if (next === scene || isSettled(scene, next)) return next;
    scene = next;
  }
  throw new TooComplex("one of its loops keeps changing");
}

function passFor(machine: Machine, { name, round }: Loop, item: string, scene: Scene): Scene {
  const once: Round = (from) => round(assign(from, name, item));
  // A `break` or `continue` may skip any of the body's changes.
  return isKnown(item) && !isGlob(item) ? merge(scene, once(scene)) : repeat(machine, scene, once);
}

/** One pass in which the loops inside take an unknown item, with its effects held back. */
function trial(machine: Machine, loop: Loop, item: string, scene: Scene): Effect[] {
  const before = machine.effects.length;
  machine.inTrial = true;
  passFor(machine, loop, item, scene);
  machine.inTrial = false;
  return machine.effects.splice(before);
}

function signatureOf(effects: readonly Effect[]): string {
  return [...new Set(effects.map((made) => JSON.stringify({ ...made, times: undefined })))].sort().join();
}

/** Whether every item has the effects that an unknown one has, so that one pass can stand for them all. */
function itemsAreAlike(machine: Machine, loop: Loop, scene: Scene): boolean {
  const { name, items, body } = loop;
  const general = trial(machine, loop, UNKNOWN, scene);
  // What is unknown here may be made of several loops' items, which no one item would show.
  if (general.some(({ target }) => target === "unknown")) return false;
  const isUsed = body.includes(`$${name}`) || body.includes(`\${${name}`);
  // Words mean something together, as `db` and `reset` do to a script. Numbers do not.
  const mayCombine = isUsed && !items.every((item) => /^\d[\d.e-]*$/.test(item));
  if (mayCombine && general.some(({ kind }) => kind !== "shell.read")) return false;
  const signature = signatureOf(general);
  return [...new Set(items)].every((item) => signatureOf(trial(machine, loop, item, scene)) === signature);
}

/** The scene after a `for` loop. */
export function runLoop(machine: Machine, loop: Loop, start: Scene): Scene {
  const { passes, inTrial } = machine;
  // Trying every item costs as much as following it, so only the loops inside this one make widening pay.
  const pays = passes * loop.items.length > MOST_UNROLLED && /\b(?:for|select)\b/.test(loop.body);
  const widens = inTrial || (pays && itemsAreAlike(machine, loop, start));
  machine.passes *= loop.items.length;
  const end = (widens ? [UNKNOWN] : loop.items).reduce((scene, item) => passFor(machine, loop, item, scene), start);
  machine.passes = passes;
  return end;
}
