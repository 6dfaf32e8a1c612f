import type { Command } from "commander";
import { messageOf } from "#protocol";
import { colours, EXIT, inline, print } from "../output.ts";
import type { Check, Finding } from "./check.ts";

export async function reportChecks(checksByName: Record<string, Check>, command: Command): Promise<void> {
  const found = await Promise.all(
    Object.entries(checksByName).map(([name, check]) =>
      check().catch((error: unknown): Finding[] => [{ name, status: "fail", message: messageOf(error) }]),
    ),
  );
  const checks = found.flat();
  const ok = checks.every(({ status }) => status !== "fail");
  const paint = { ok: colours.green, warn: colours.yellow, fail: colours.red };
  const width = Math.max(...checks.map(({ name }) => name.length));
  const line = ({ name, status, message }: Finding): string =>
    `${paint[status](status.padEnd(4))}  ${name.padEnd(width)}  ${inline(message)}`;
  print(command, { ok, checks }, () => checks.map(line).join("\n"));
  if (!ok) process.exitCode = EXIT.failure;
}
