import { Masker } from "#sandbox/mask";
import { isObject } from "../state.ts";
import { learnSecrets } from "./secrets.ts";

export type Hide = <Value>(value: Value) => Value;

/** Hides the project's secrets in every text of a value. It returns the very value where there is none. */
export async function hiderFor(roots: string[], state: string): Promise<Hide> {
  const masker = new Masker((await learnSecrets(roots, state)).hidden);
  function hide(value: unknown): unknown {
    if (typeof value === "string") return masker.hide(value);
    if (!Array.isArray(value) && !isObject(value)) return value;
    const [before, after] = [Object.values(value), Object.values(value).map(hide)];
    if (after.every((item, at) => item === before[at])) return value;
    return Array.isArray(value) ? after : Object.fromEntries(Object.keys(value).map((key, at) => [key, after[at]]));
  }
  return hide as Hide;
}
