import { once } from "node:events";
import { type Command, Option } from "commander";
import { EXPORT_FORMATS, HoldpointError, type StoredEvent } from "#protocol";
import { EXIT, inline, print, printJson, wantsJson } from "../output.ts";
import { ask, askJson, askLines, parseMoment } from "./audit/ask.ts";
import { type ExportOptions, exportTo, formatOf, importTrails } from "./audit/files.ts";
import {
  renderExplanation,
  renderPolicies,
  renderProposals,
  renderRows,
  renderSessions,
  renderTimeline,
  renderVerification,
} from "./audit/render.ts";
import { type VerifyOptions, verify } from "./audit/verify.ts";

type Options = Record<string, string | undefined>;

const PLACE_OPTION = ["--place <text>", "a part of a place's name, or one such as namespace=payments"] as const;

export function addAuditCommands(program: Command): void {
  const audit = program.command("audit").description("query and verify the record");
  for (const add of [addLists, addStories, addVerifying, addFiles]) add(audit);
}

function withPeriod(command: Command): Command {
  return command
    .option("--since <when>", "an age such as 30d, or a UTC time such as 2026-01-31T09:00", parseMoment)
    .option("--until <when>", "likewise", parseMoment);
}

function withPages(command: Command): Command {
  return withPeriod(command)
    .option("--limit <n>", "how many, 500 at most (default: 50)")
    .option("--before <cursor>", "go on from an earlier page");
}

const moreAfter = ({ next }: { next?: number }): string => (next ? `\nThere are more: add --before ${next}` : "");

function addLists(audit: Command): void {
  withPages(audit.command("find"))
    .description("list proposals, newest first, with who allowed each")
    .option("--effect <kind>", "such as filesystem.delete or git.*")
    .option("--target <text>", "a part of an effect's target or place, or a pattern for all of it with * and ?")
    .option(...PLACE_OPTION)
    .option("--agent <name>")
    .option("--session <id>")
    .option("--verdict <verdict>", "allow, ask or block")
    .option("--rule <id>", "a rule that decided")
    .option("--elevation <id>", "an elevation that they were decided under")
    .action(async (options: Options, command: Command) => {
      const page = await askJson("activity", options);
      print(command, page, () => renderProposals(page.proposals) + moreAfter(page));
    });

  withPages(audit.command("sessions"))
    .description("list agent sessions, the last to act first")
    .option("--agent <name>")
    .option("--session <id>", "an id, or a pattern with * and ?")
    .option(...PLACE_OPTION)
    .action(async (options: Options, command: Command) => {
      const page = await askJson("sessions", options);
      print(command, page, () => renderSessions(page.sessions) + moreAfter(page));
    });

  withPages(audit.command("policies"))
    .description(
      "list changes of policy, newest first, each with its author and what changed; --json has the whole text",
    )
    .action(async (options: Options, command: Command) => {
      const page = await askJson("policies", options);
      print(command, page, () => renderPolicies(page.changes) + moreAfter(page));
    });
}

function addStories(audit: Command): void {
  audit
    .command("explain")
    .description("say who allowed a proposal, and all that happened to it")
    .argument("<id>")
    .option("--agent <name>", "where several agents used this id")
    .action(async (id: string, options: Options, command: Command) => {
      const proposal = await askJson("proposal", { id, ...options });
      print(command, proposal, () => renderExplanation(proposal));
    });

  audit
    .command("session")
    .description("show an agent session as a timeline")
    .argument("<id>")
    .option("--agent <name>", "where several agents used this id")
    .action(async (id: string, options: Options, command: Command) => {
      const events: StoredEvent[] = [];
      let after: number | undefined;
      do {
        const page = await askJson("session", { id, ...options, after, limit: 500 });
        events.push(...page.events);
        after = page.next;
      } while (after);
      // After a crash, events can join the record in another order than they happened.
      events.sort((first, second) => first.time.localeCompare(second.time));
      print(command, events, () => renderTimeline(events));
    });

  audit
    .command("sql")
    .description("run a read-only ClickHouse query; start with the `events` or `proposals` view")
    .argument("<query>")
    .action(async (query: string, _options: unknown, command: Command) => {
      const rows = await askJson("sql", { query });
      print(command, rows, () => renderRows(rows));
    });
}

function addVerifying(audit: Command): void {
  audit
    .command("verify")
    .description("check that no event has been edited, removed, inserted or moved")
    .argument("[export]", "a JSONL export to check offline, instead of the record itself")
    .option("--checkpoint <file>", "checkpoints that you have kept, one a line")
    .option("--key <file>", "your copy of the public key, for an export")
    .option("--partial", "accept an export that covers only a part of the record")
    .action(async (file: string | undefined, options: VerifyOptions, command: Command) => {
      const verification = await verify(file, options);
      print(command, verification, () => renderVerification(verification));
      if (!verification.ok) process.exitCode = EXIT.failure;
    });

  audit
    .command("checkpoint")
    .description("print the latest signed checkpoint, for an auditor to keep")
    .action(async () => {
      const { checkpoint } = await askJson("chain");
      if (!checkpoint) throw new HoldpointError("not_found", "No checkpoint is signed yet. Try again in a moment.");
      printJson(checkpoint);
    });

  audit
    .command("key")
    .description("print the public key that verifies checkpoints")
    .action(async (_options: unknown, command: Command) => {
      const { keys } = await askJson("chain");
      print(command, { keys }, () => keys.join("").trimEnd());
    });
}

function addFiles(audit: Command): void {
  withPeriod(audit.command("export"))
    .description("write the events that were recorded in a period")
    .addOption(new Option("--format <format>", "default: by the file's ending, else jsonl").choices(EXPORT_FORMATS))
    .option("--after <seq>", "go on from the event with this number, the last of an earlier export")
    .option("-o, --output <file>", "default: standard output")
    .action(async (options: ExportOptions, command: Command) => {
      const { output, since, until, after } = options;
      const params = { since, until, after, format: formatOf(options) };
      if (!output) return exportToTerminal(params, wantsJson(command));
      const bytes = await exportTo(output, params);
      print(
        command,
        { file: output, format: params.format, bytes },
        () => `Wrote ${bytes} bytes to ${inline(output)}.`,
      );
    });

  audit
    .command("import")
    .description("add what hooks decided while no server ran, marked as imported")
    .argument("[files...]", "default: the state folder's trail")
    .action(async (files: string[], _options: unknown, command: Command) => {
      const outcome = await importTrails(files);
      const skipped = outcome.skipped.map((line) => `Skipped ${inline(line)}`);
      print(command, outcome, () => [...skipped, `Sent ${outcome.events} events. Each is stored once.`].join("\n"));
      if (skipped.length > 0) process.exitCode = EXIT.failure;
    });
}

async function exportToTerminal(params: { format: string }, asOneDocument: boolean): Promise<void> {
  if ((asOneDocument && params.format !== "jsonl") || (params.format === "parquet" && process.stdout.isTTY)) {
    throw new HoldpointError("invalid_request", `Name a file for the ${params.format} export with --output.`);
  }
  const chunks = asOneDocument ? asArray(askLines("export", params)) : ask("export", params);
  // In a pipeline, a refusal would become an error of standard output, and never be printed.
  for await (const chunk of chunks) if (!process.stdout.write(chunk)) await once(process.stdout, "drain");
}

async function* asArray(events: AsyncIterable<unknown>): AsyncGenerator<string> {
  let separator = "[";
  for await (const event of events) {
    yield separator + JSON.stringify(event);
    separator = ",";
  }
  yield separator === "[" ? "[]\n" : "]\n";
}
