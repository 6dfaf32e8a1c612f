import { type Context, highestRisk } from "#protocol";
import { classify } from "../classify.ts";
import { defaultClassifierSettings } from "../settings.ts";
import type { CommandSpec, Example } from "./types.ts";

export const EXAMPLE_CONTEXT: Context = {
  workspace: "/work/app",
  cwd: "/work/app",
  home: "/home/dev",
  branch: "topic",
};

/** How an example's command differs from what it expects, if it does. */
export function exampleFailure([command, risk, kind]: Example, commands: CommandSpec[]): string | undefined {
  const effects = classify({ kind: "shell", command }, EXAMPLE_CONTEXT, {}, { ...defaultClassifierSettings, commands });
  if (highestRisk(effects) === risk && (kind === undefined || effects.some((made) => made.kind === kind)))
    return undefined;
  const found = effects.map((made) => `${made.kind} (${made.risk})`).join(", ");
  return `\`${command}\` should be ${risk}${kind ? ` with ${kind}` : ""}, but its effects are ${found}. Correct the spec or the example`;
}
