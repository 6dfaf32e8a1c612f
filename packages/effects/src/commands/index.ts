import type { CommandSpec } from "../spec/types.ts";
import { fileCommands } from "./files/index.ts";
import { textCommands } from "./text/index.ts";

export const builtInSpecs: readonly CommandSpec[] = [fileCommands, textCommands].flat();
