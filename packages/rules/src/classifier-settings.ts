import { type ClassifierSettings, defaultClassifierSettings as defaults } from "#effects";
import { isLocalHost, LOCAL_AGENT } from "#protocol";
import type { Policy } from "./deciding/model.ts";
import { marksProduction } from "./deciding/situation.ts";
import { namesOf } from "./match/target.ts";

/** What the classifier needs to know of the policy, for one agent. `guardedPaths` are Holdpoint's own files. */
export function classifierSettings(policy: Policy, agent = "", guardedPaths: string[] = []): ClassifierSettings {
  const { settings } = policy;
  const inherited = isLocalHost(agent) ? policy.standing(LOCAL_AGENT).environments : [];
  const environments = [
    ...policy.standing(agent).environments,
    ...inherited.filter((name) => name !== "sandbox" && !policy.standing("").environments.includes(name)),
  ];
  return {
    ...defaults,
    guardedPaths: [...defaults.guardedPaths, ...guardedPaths],
    // Where an agent's groups disagree, the most guarded environment counts.
    environment:
      environments.find((name) => marksProduction(settings, name)) ??
      environments.find((name) => name !== "sandbox") ??
      environments[0],
    productionMarkers: [...defaults.productionMarkers, ...(settings.production_markers ?? [])],
    protectedBranches: [...defaults.protectedBranches, ...(settings.protect?.branches ?? [])],
    workspaceFolders: (settings.workspace?.folders ?? []).map((folder) => `/${namesOf(folder).join("/")}`),
    trustedServers: settings.trusted_servers ?? [],
    commands: settings.commands ?? [],
  };
}
