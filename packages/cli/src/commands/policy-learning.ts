import { type Command, InvalidArgumentError, Option } from "commander";
import type { PastProposal } from "#protocol";
import { print } from "../output.ts";
import { askLines, parseMoment } from "./audit/ask.ts";

type Scope = { since: string; until?: string; agent?: string };

function withScope(command: Command): Command {
  const since = new Option("--since <when>", "an age, or a UTC time such as 2026-01-31").argParser(parseMoment);
  return command
    .addOption(since.default(parseMoment("30d"), "30d"))
    .option("--until <when>", "likewise", parseMoment)
    .option("--agent <name>", "only this agent's history");
}

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Use a whole number above zero.");
  return Number(text);
}

export function addLearningCommands(policy: Command): void {
  withScope(policy.command("replay"))
    .description("show what a candidate policy would have decided differently")
    .argument("<file>")
    .option("--all", "list every action that would change, and not a few of each kind")
    .action(async (file: string, { all, ...scope }: Scope & { all?: true }, command: Command) => {
      const [{ readPolicy }, { replay }, { renderReplay }] = await Promise.all([
        import("./policy/files.ts"),
        import("#rules"),
        import("./learning/render.ts"),
      ]);
      const outcome = await replay(await readPolicy(file), askLines<PastProposal>("history", scope), all && Infinity);
      print(command, outcome, () => renderReplay(outcome));
    });

  withScope(policy.command("suggest"))
    .description("propose narrow rules for questions that people always approve; applies nothing")
    .option("--min <n>", "how many approvals a question needs", parseCount, 5)
    .action(async ({ min, ...scope }: Scope & { min: number }, command: Command) => {
      const [{ suggest }, { renderSuggestions }] = await Promise.all([
        import("./learning/suggest.ts"),
        import("./learning/render.ts"),
      ]);
      const suggestions = await suggest(askLines<PastProposal>("history", scope), min);
      print(command, suggestions, () => renderSuggestions(suggestions, min));
    });
}
