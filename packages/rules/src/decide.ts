import { type Effect, highestRisk, type Reason, type Ruling, stricter, type Verdict } from "#protocol";
import type { Policy } from "./policy.ts";
import type { Question } from "./question.ts";

type Finding = Reason & { verdict: Verdict };

const DEFAULT_MATRIX: Record<string, Verdict> = {
  "shell.install": "ask",
  "shell.network": "ask",
  "shell.sudo": "block",
};
const NEXT: Record<Verdict, string> = {
  allow: "Go ahead.",
  ask: "Wait for a person's answer. Unrelated work can continue.",
  block: "Do not try this another way. Tell your operator if the task needs it.",
};

function boundary({ kind, scope, traits = [] }: Effect): Verdict {
  if (scope !== "host" || !kind.startsWith("filesystem.") || traits.includes("elsewhere")) return "allow";
  if (kind !== "filesystem.read") return "block";
  if (traits.includes("listing") || traits.includes("toolchain")) return "allow";
  return traits.includes("home") ? "ask" : "block";
}

function judge({ settings }: Policy, effect: Effect): Finding {
  const level = settings.safety?.level ?? "moderate";
  const message = effect.why;
  if (effect.kind === "guard.tamper") return { verdict: "block", rule: "guard.tamper", message };
  if (level === "permissive") return { verdict: "allow", rule: "safety.level", message };
  const [domain = "", verb = ""] = effect.kind.split(".");
  const cell = settings.policies?.[domain]?.[verb] ?? DEFAULT_MATRIX[effect.kind];
  const asks = effect.risk === "dangerous" || (effect.risk === "warning" && level === "strict");
  const verdict = cell ?? (asks ? "ask" : "allow");
  const outside = boundary(effect);
  if (outside !== "allow" && stricter(verdict, outside) === outside) {
    return { verdict: outside, rule: "workspace", message: `${effect.target} is outside the workspace.` };
  }
  return { verdict, rule: cell ? `policies.${effect.kind}` : "safety.level", message };
}

export function decide(policy: Policy, { effects, proposal }: Question): Ruling {
  const findings: Finding[] = effects.map((effect, index) => ({ ...judge(policy, effect), effect: index }));
  if (proposal.approval_required) {
    findings.push({ verdict: "ask", rule: "approval_required", message: "The proposal asks for approval." });
  }
  const verdict = findings.map((finding) => finding.verdict).reduce(stricter, "allow");
  const reasons = findings.filter((finding) => finding.verdict === verdict).map(({ verdict: _, ...reason }) => reason);
  return { verdict, risk: highestRisk(effects), effects, reasons, next: NEXT[verdict] };
}
