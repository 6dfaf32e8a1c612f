import type { Effect, SqlDialect } from "#protocol";
import { fileEffects } from "../files/file-effects.ts";
import { scriptEffects } from "../files/scripts.ts";
import { runShell, type Scene } from "../scene.ts";
import { assign } from "../shell/variables.ts";
import { taskEffects } from "../tasks/index.ts";
import { UNKNOWN } from "../text.ts";
import { inlineEffects, sqlEffects } from "./languages.ts";
import type { Behaviour, Role } from "./types.ts";

export interface Given {
  role: Role;
  value: string;
}

export function operandRoles(behaviour: Behaviour, operands: readonly string[]): Given[] {
  const { operands: roles = "text", lastOperand, defaultOperand } = behaviour;
  const given = operands.length === 0 && defaultOperand !== undefined ? [defaultOperand] : operands;
  return given.map((value, at) => {
    if (lastOperand && at === given.length - 1) return { role: lastOperand, value };
    return { role: typeof roles === "string" ? roles : (roles[at] ?? roles.at(-1) ?? "text"), value };
  });
}

/** The effects that a value has by its role alone. */
export function roleEffects(scene: Scene, role: Role, value: string, dialect?: SqlDialect, host?: string): Effect[] {
  switch (role) {
    case "text":
    case "switch":
    case "attached":
    case "target":
    case "host":
    case "cwd":
      return [];
    case "script":
      return scriptEffects(scene, value);
    case "task":
      return /^[\w.]+=/.test(value) ? [] : taskEffects(scene, value);
    case "shell":
      return runShell(value, scene);
    case "command":
      return runShell(`${value} "$@"`, assign(scene, "@", UNKNOWN));
    case "sql":
      return sqlEffects(scene, value, dialect, host);
    case "python":
    case "node":
    case "ruby":
    case "perl":
      return inlineEffects(scene, role, value);
    default:
      return value === "-" ? [] : fileEffects(scene, role, value);
  }
}
