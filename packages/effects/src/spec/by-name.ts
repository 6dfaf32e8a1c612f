import type { CommandSpec } from "./types.ts";

const indexes = new WeakMap<readonly CommandSpec[], Map<string, CommandSpec>>();

/** The last of these specs that describes a program. */
export function specNamed(specs: readonly CommandSpec[], name: string): CommandSpec | undefined {
  let index = indexes.get(specs);
  if (!index) {
    index = new Map();
    for (const spec of specs) for (const program of spec.program.trim().split(/\s+/)) index.set(program, spec);
    indexes.set(specs, index);
  }
  return index.get(name);
}
