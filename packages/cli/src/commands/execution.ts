import type { Command } from "commander";

export function addExecutionCommands(_program: Command): void {}
