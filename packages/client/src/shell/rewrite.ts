// For hosts that have no shell prefix. The command stays in the line, after one that never returns, so that the host's
// own rules and prompts still see it.
import { join as quoteAll } from "shlex";
import { ownProgram } from "../program.ts";

/** The words that every rewritten command starts with. */
export function wrapperWords(state: string): string[] {
  return ["exec", ...ownProgram(), "shell", "--state", state, "--plan"];
}

export function rewritten(command: string, state: string, planId: string): string {
  return `${quoteAll([...wrapperWords(state), planId])}\n${command}`;
}

export function asWritten(command: unknown): unknown {
  return typeof command === "string" ? command.replace(/^exec .* shell --state .* --plan [\w.-]+\n/, "") : command;
}
