// For hosts that have no shell prefix. The command stays in the line, after one that never returns, so that the host's
// own rules and prompts still see it.
import { join as quoteAll } from "shlex";
import { ownProgram } from "../program.ts";

/** The words that every rewritten command starts with. */
export function wrapperWords(state: string): string[] {
  return ["exec", ...ownProgram(), "shell", "--state", state, "--plan"];
}

/** `asOneWord` is for a host that would otherwise ask about Holdpoint's own paths at every command. */
export function rewritten(command: string, state: string, planId: string, asOneWord = false): string {
  const line = quoteAll([...wrapperWords(state), planId]);
  return `${asOneWord ? quoteAll(["exec", "sh", "-c", line]) : line}\n${command}`;
}

export function asWritten(command: unknown): unknown {
  return typeof command === "string"
    ? command.replace(/^exec .{1,4096} shell --state .{1,4096} --plan [\w.-]+'?\n/, "")
    : command;
}

/** An earlier hook may have added the line, or the model may have copied it. Answer with `commandToRun`, which drops it. */
export function withoutWrapper(input: Record<string, unknown>): Record<string, unknown> {
  return { ...input, command: asWritten(input.command) };
}

/** What must take the place of the input's command, if anything, so that only what was judged runs. */
export function commandToRun(answer: { command?: string }, { command }: Record<string, unknown>): string | undefined {
  return answer.command ?? (asWritten(command) === command ? undefined : String(asWritten(command)));
}
