import type { Command } from "commander";
import { HoldpointError } from "#protocol";
import { wantsJson } from "../output.ts";
import { onTerminal } from "./approvals/prompt.ts";

export function addReviewCommand(program: Command): void {
  program
    .command("review")
    .description("go through the waiting requests at the terminal, and answer each")
    .option("--agent <name>", "only this agent's")
    .action(async ({ agent }: { agent?: string }, command: Command) => {
      if (!onTerminal() || wantsJson(command)) {
        const instead = "In a script, use `holdpoint pending`, `approve`, `reject` and `modify`.";
        throw new HoldpointError("invalid_request", `\`review\` needs a person at a terminal. ${instead}`);
      }
      await (await import("./approvals/review-session.ts")).review(agent);
    });
}
