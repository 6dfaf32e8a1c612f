import type { Effect } from "#protocol";
import { explain, type Finding, strictest } from "./finding.ts";
import type { Situation } from "./model.ts";

const ALWAYS = ["guard.tamper", "unread", "allowed_hosts", "blocked_hosts"];
const EXPECTED = {
  named: "The command that was allowed names it.",
  everyday: "It goes to a registry, a remote or a local service that the settings name.",
};

/**
 * The findings that count for a request which the gate caught. One that was expected has had its verdict with its
 * command, so only what that verdict could not know is held against it: its host and its URL. `limits` is the envelope's word.
 */
export function forTraffic(
  { policy, question }: Situation,
  effect: Effect,
  findings: Finding[],
  limits: Finding | undefined,
): Finding[] {
  const { expected, barred } = question.context.traffic ?? {};
  if (barred) return [...findings, { verdict: "block", rule: "gate.address", message: explain(effect, barred) }];
  if (!expected || effect.kind === "secret.send") return findings;
  const isAboutAddress = ({ rule }: Finding): boolean =>
    policy.settings.rules?.some(
      ({ id, match, when = "" }) =>
        id === rule && (match?.host || match?.target || /\b(?:host|target|url)\b/.test(when)),
    ) ?? false;
  const kept = findings.filter(
    (finding) =>
      ALWAYS.includes(finding.rule) ||
      (expected === "everyday" && finding === limits) ||
      (isAboutAddress(finding) && (expected === "everyday" || finding.verdict === "block")),
  );
  return strictest(kept) === "allow"
    ? [{ verdict: "allow", rule: `gate.${expected}`, message: EXPECTED[expected] }]
    : kept;
}
