import type { CommandNode } from "../../spec/types.ts";

export const QUERY: CommandNode = { effect: "database.read", operands: "target" };
export const CHANGE: CommandNode = { effect: "database.write", operands: "target" };
export const WIPE: CommandNode = { effect: "database.delete", operands: "target" };
export const ADMINISTER: CommandNode = { effect: "database.admin", operands: "target" };
export const MIGRATE: CommandNode = { effect: "database.schema", operands: "target" };
