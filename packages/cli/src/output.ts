import type { Command } from "commander";
import picocolors from "picocolors";
import { visible } from "#protocol";

export const EXIT = { ok: 0, failure: 1, badInput: 2, ask: 3, block: 4 } as const;

function wantsColour(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : stream.isTTY === true && TERM !== "dumb");
}

export const colours = picocolors.createColors(wantsColour(process.stdout));
export const errorColours = picocolors.createColors(wantsColour(process.stderr));
export type Colours = typeof colours;

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals().json === true;
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value));
}

/** Prints the value itself under --json, and otherwise its form for people. */
export function print(command: Command, value: unknown, forPeople: () => string): void {
  if (wantsJson(command)) printJson(value);
  else console.log(forPeople());
}

/** Untrusted text on one line, where it can neither restyle the terminal nor pose as a line of ours. */
export function inline(text: string): string {
  return visible(text).replaceAll("\n", "\\n").replaceAll("\t", " ");
}

/** Lines up columns of plain text. */
export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return rows.map((row) =>
    row
      .map((cell, column) => (column < row.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell))
      .join("  ")
      .trimEnd(),
  );
}

/** Untrusted lines behind a bar, where none can pose as ours. */
export function quote(text: string): string[] {
  return visible(text)
    .split("\n")
    .map((line) => `  ${colours.dim("│")} ${line}`);
}
