import { type ChangedFile, type ChangeList, type Impact, visible } from "#protocol";
import { colours, inline } from "../../output.ts";

export function renderChanges({ impact, files, omitted }: ChangeList & { impact: Impact }): string {
  const rest = omitted > 0 ? [`and ${omitted} more`] : [];
  return [colours.bold(impact.summary), ...files.flatMap(renderFile), ...rest].join("\n");
}

function renderFile({ path, change, from, modes, target, unrestorable, diff, noDiff }: ChangedFile): string[] {
  const details = [
    from && `from ${from}`,
    modes?.join(" to "),
    target && `a link to ${target}`,
    unrestorable && "not in git",
    noDiff && `no diff: ${noDiff}`,
  ].filter(Boolean);
  const heading = inline(`${change} ${path}${details.length > 0 ? ` (${details.join(", ")})` : ""}`);
  const paints: Record<string, (text: string) => string> = { "+": colours.green, "-": colours.red };
  const paint = (line: string): string => paints[line.charAt(0)]?.(line) ?? line;
  const lines = diff ? visible(diff).replace(/\n$/, "").split("\n") : [];
  return [colours.bold(heading), ...lines.map((line) => `  ${paint(line)}`)];
}
