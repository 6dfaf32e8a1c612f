import type { ActionOf } from "#protocol";
import { isObject } from "./state.ts";

/** A call of a named tool. Input that is not an object goes under the key `input`. */
export function toolAction(server: string, name: string, input: unknown): ActionOf<"tool"> {
  return { kind: "tool", server, name, arguments: isObject(input) ? input : input === undefined ? {} : { input } };
}
