import type { StopScope, StopTarget } from "#protocol";
import { costOf } from "../deciding/cost.ts";
import { strictest } from "../deciding/finding.ts";
import { restrictingLayers } from "../deciding/inherited.ts";
import { judge } from "../deciding/judge.ts";
import type { Policy } from "../deciding/model.ts";
import { situate } from "../deciding/situation.ts";
import type { Question } from "../question.ts";

function targetsOf(scope: StopScope | undefined, { agent, proposal }: Question, groups: string[]): StopTarget[] {
  if (scope === undefined) return [];
  if (scope === "everything") return [{}];
  if (scope === "session") return [{ agent, session: proposal.session ?? "" }];
  return scope === "group" && groups.length > 0 ? groups.map((group) => ({ group })) : [{ agent }];
}

/** The emergency stops that the policy wants for a proposal that a rule has blocked, or that a limit has. */
export function triggeredStops(policy: Policy, question: Question, cause: "violation" | "exhaustion"): StopTarget[] {
  const layers = restrictingLayers(policy, question.agent).flatMap(({ layer, observed }) => (observed ? [] : [layer]));
  const groups = layers.filter(({ kind }) => kind === "group").map(({ name }) => name);
  const findings =
    cause === "violation" ? [...judge(situate(policy, question)).findings, ...costOf(policy, question).findings] : [];
  if (cause === "violation" && strictest(findings) !== "block") return [];
  const tampered = findings.some(({ rule }) => rule === "guard.tamper");
  const targets = [
    ...findings.flatMap(({ stop }) => targetsOf(stop, question, groups)),
    ...layers.flatMap(({ kind, name, settings: { stop_on = {} } }) =>
      [stop_on[cause], tampered ? stop_on.tamper : undefined].flatMap((scope) =>
        targetsOf(scope, question, kind === "group" ? [name] : groups),
      ),
    ),
  ];
  return [...new Map(targets.map((target) => [JSON.stringify(target), target])).values()];
}
