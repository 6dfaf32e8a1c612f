// The hook's build replaces this module with one that loads only the family of the program that is asked for.
import { specNamed } from "../spec/by-name.ts";
import type { CommandSpec } from "../spec/types.ts";
import { builtInSpecs } from "./index.ts";

export function builtInSpec(name: string): CommandSpec | undefined {
  return specNamed(builtInSpecs, name);
}
