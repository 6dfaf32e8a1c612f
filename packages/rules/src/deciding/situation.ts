import { type Effect, LEVELS, MODES, PROFILES } from "#protocol";
import { hasTrait } from "../match/target.ts";
import { wordsOf } from "../match/wildcard.ts";
import type { Question } from "../question.ts";
import type { Settings } from "../schema/policy.ts";
import type { Restrictions } from "../schema/restrictions.ts";
import { type Envelope, narrow } from "./envelope.ts";
import { shorten } from "./finding.ts";
import type { Claims, Policy, Situation } from "./model.ts";
import { narrowToPlatform, platformSettings } from "./platforms.ts";
import { named, type Standing } from "./standing.ts";

const PRODUCTION = ["production", "prod"];

export function marksProduction(settings: Settings, environment: string): boolean {
  const words = ` ${wordsOf(environment).join(" ")} `;
  const markers = [...PRODUCTION, ...(settings.production_markers ?? [])];
  return markers.some((marker) => words.includes(` ${wordsOf(marker).join(" ")} `));
}

function namesOfEnvironment(settings: Settings, environment: string): string[] {
  return marksProduction(settings, environment) ? [environment, ...PRODUCTION] : [environment];
}

export function environmentsOf({ environments }: Situation, effect: Effect): Claims {
  return hasTrait(effect, "production")
    ? { ...environments, claimed: [...environments.claimed, PRODUCTION] }
    : environments;
}

export function isProduction({ environments }: Situation, effect: Effect): boolean {
  return (
    hasTrait(effect, "production") ||
    [environments.declared, ...environments.claimed].some((names) => names.includes("production"))
  );
}

function restrictionsNamed(name: string): Restrictions | undefined {
  const [level, mode, profile] = [
    LEVELS.find((known) => known === name),
    MODES.find((known) => known === name),
    PROFILES.find((known) => known === name),
  ];
  return level || mode || profile ? { level, mode, profile } : undefined;
}

/** A name that the policy does not know gives the least, so that a misspelt restriction is not dropped. */
function narrowToNamed(
  envelope: Envelope,
  restrictions: Restrictions | undefined,
  field: string,
  name: string,
): Envelope {
  if (restrictions) return narrow(envelope, restrictions, `the ${field} ${name}`);
  const instead = `Use a ${field} that the policy knows, or ask the person you work for to add this one.`;
  return {
    ...envelope,
    readOnly: envelope.readOnly ?? { rule: field, where: `the unknown ${field} ${shorten(name)}`, instead },
  };
}

function narrowToWindow(envelope: Envelope, policy: Policy, name: string, now: Date): Envelope {
  const isOpen = policy.windows.get(name);
  if (!isOpen) return narrowToNamed(envelope, undefined, "policy_context", name);
  if (isOpen(now)) return envelope;
  const where = `the policy_context, outside its window ${name},`;
  const instead = `Propose it again during ${name}.`;
  return { ...envelope, readOnly: envelope.readOnly ?? { rule: "policy_context", where, instead } };
}

function narrowToPolicyContext(envelope: Envelope, policy: Policy, { proposal, context, now }: Question): Envelope {
  const given = proposal.policy_context;
  if (given === undefined) return envelope;
  if (typeof given === "string") {
    const restrictions = restrictionsNamed(given);
    return restrictions
      ? narrowToNamed(envelope, restrictions, "policy_context", given)
      : narrowToWindow(envelope, policy, given, now);
  }
  const { window, environment = "", ...restrictions } = given;
  // The effects' risks were worked out for the context's environment. If that hid production, every change asks.
  const isHidden =
    marksProduction(policy.settings, environment) && !marksProduction(policy.settings, context.environment ?? "");
  const level = isHidden ? "strict" : restrictions.level;
  const narrowed = narrow(envelope, { ...restrictions, level }, "the proposal's policy_context");
  return window === undefined ? narrowed : narrowToWindow(narrowed, policy, window, now);
}

function narrowToProposal(policy: Policy, standing: Standing, question: Question, platform?: string): Envelope {
  const { settings } = policy;
  const { allowed_tools, trust_domain } = question.proposal;
  let { envelope } = standing;
  if (platform && !standing.platforms.includes(platform)) {
    const level = platformSettings(settings, platform).level ?? standing.usualLevel;
    envelope = narrow(narrowToPlatform(envelope, settings, platform), { level }, "the platform");
  }
  if (allowed_tools) envelope = narrow(envelope, { allowed_tools }, "the proposal");
  envelope = narrowToPolicyContext(envelope, policy, question);
  if (trust_domain !== undefined) {
    envelope = narrowToNamed(envelope, named(settings.trust_domains, trust_domain), "trust_domain", trust_domain);
  }
  return question.tightened ? { ...envelope, level: "strict" } : envelope;
}

export function situate(policy: Policy, question: Question, standing = policy.standing(question.agent)): Situation {
  const { settings } = policy;
  const platform = question.context.platform?.trim().toLowerCase();
  const { policy_context } = question.proposal;
  const environments = [
    question.context.environment,
    typeof policy_context === "object" ? policy_context.environment : "",
  ];
  return {
    policy,
    question,
    standing,
    envelope: narrowToProposal(policy, standing, question, platform),
    platforms: { declared: standing.platforms, claimed: platform ? [[platform]] : [] },
    environments: {
      declared: standing.environments.flatMap((name) => namesOfEnvironment(settings, name)),
      claimed: environments
        .flatMap((name) => name?.trim().toLowerCase() || [])
        .map((name) => namesOfEnvironment(settings, name)),
    },
  };
}
