import type { Command } from "commander";

export function addIntegrationCommands(_program: Command): void {}
