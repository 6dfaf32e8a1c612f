import { clip } from "#protocol";
import type { Change, Replay } from "#rules";
import { colours, inline } from "../../output.ts";
import { type Suggestion, toYaml } from "./suggest.ts";

const HEADINGS = { allow: "Newly allowed", ask: "Newly asked", block: "Newly blocked" };

function renderChange({ count, from, rule, was, agent, refused, examples }: Change): string[] {
  const warning = refused > 0 ? colours.red(`; a person refused ${refused} of them`) : "";
  return [
    `  ${inline(`${count} for ${agent} by ${rule || "default"} (was ${from} by ${was || "default"})`)}${warning}`,
    ...examples.map(({ id, action }) => colours.dim(`      ${inline(`${clip(action, 100)}  [${id}]`)}`)),
    ...(count > examples.length ? [colours.dim(`      and ${count - examples.length} more; --all lists them`)] : []),
  ];
}

export function renderReplay({ replayed, skipped, changed, before, after, changes, notReplayed }: Replay): string {
  if (replayed + skipped === 0) return "The record has no proposal to replay. Check --since, --until and --agent.";
  const sections = Object.entries(HEADINGS).flatMap(([verdict, heading]) => {
    const chosen = changes.filter(({ to }) => to === verdict);
    return chosen.length > 0 ? ["", colours.bold(heading), ...chosen.flatMap(renderChange)] : [];
  });
  return [
    `${changed} of ${replayed} decisions would change. Asked: ${before.ask} to ${after.ask}. Blocked: ${before.block} to ${after.block}.`,
    ...sections,
    "",
    colours.bold("Not replayed"),
    ...(skipped > 0
      ? [
          `  - proposals that a stop or a limit blocked, that an elevation bore on, or that were too large to record (${skipped})`,
        ]
      : []),
    ...notReplayed.map((control) => `  - ${control}`),
  ].join("\n");
}

/** As YAML that can be pasted into a policy. */
export function renderSuggestions(suggestions: Suggestion[], least: number): string {
  if (suggestions.length === 0)
    return `Nothing to suggest: no narrow question was approved ${least} times and never refused.`;
  const printed = new Set<string>();
  const blocks = suggestions.flatMap(({ rules, saved, example }) => {
    const fresh = rules.filter(({ id }) => !printed.has(id) && printed.add(id));
    const lines = fresh.length > 0 ? toYaml(fresh).trimEnd().split("\n").slice(1).map(inline) : [];
    const shared = fresh.length < rules.length ? ", with rules above" : "";
    return [
      `  # Would have saved ${saved} interruption${saved === 1 ? "" : "s"}${shared}, such as: ${inline(clip(example, 100))}`,
      ...lines,
    ];
  });
  return [
    "# Nothing is applied. Add what you agree with to your policy, then run `holdpoint policy replay`.",
    "rules:",
    ...blocks,
  ].join("\n");
}
