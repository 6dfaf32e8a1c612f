import type { Command } from "commander";
import type { Rows, Verification } from "#protocol";
import { Gateway } from "../gateway-client.ts";
import { colours, EXIT, inline, print, table } from "../output.ts";

export function addAuditCommands(program: Command): void {
  const audit = program.command("audit").description("query and verify the record");

  audit
    .command("verify")
    .description("check that no event has been edited, removed, inserted or moved")
    .action(async (_options: unknown, command: Command) => {
      const verification = await (await Gateway.as("operator")).json<Verification>("POST", "/v1/audit/verify");
      const { ok, events, problem } = verification;
      print(command, verification, () =>
        ok ? `${colours.green("intact")}  ${events} events` : `${colours.red("broken")}  ${problem}`,
      );
      if (!ok) process.exitCode = EXIT.failure;
    });

  audit
    .command("sql")
    .description("run a read-only ClickHouse query; start with the `events` view")
    .argument("<query>")
    .action(async (query: string, _options: unknown, command: Command) => {
      const rows = await (await Gateway.as("operator")).json<Rows>("POST", "/v1/audit/sql", { body: { query } });
      print(command, rows, () => renderRows(rows));
    });
}

function renderRows(rows: Rows): string {
  if (!rows[0]) return "No rows.";
  const cell = (value: unknown): string => inline(typeof value === "string" ? value : JSON.stringify(value));
  const [heading = "", ...lines] = table(
    [Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => row.map(cell)),
  );
  return [colours.bold(heading), ...lines].join("\n");
}
