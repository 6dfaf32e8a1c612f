import type { Policy } from "./policy.ts";

interface ClassifierSettings {
  environment?: string;
  productionMarkers: string[];
  protectedBranches: string[];
  workspaceFolders: string[];
  guardedPaths: string[];
  trustedServers: string[];
  commands: never[];
}

export function classifierSettings(policy: Policy, _agent?: string): ClassifierSettings {
  return {
    environment: policy.settings.environment,
    productionMarkers: ["prod", "production"],
    protectedBranches: ["main", "master", "production"],
    workspaceFolders: [],
    guardedPaths: [],
    trustedServers: [],
    commands: [],
  };
}
