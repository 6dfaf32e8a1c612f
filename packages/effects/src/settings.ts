import type { CommandSpec } from "./spec/types.ts";

/** What the operator's policy tells the classifier. Plain JSON. */
export interface ClassifierSettings {
  /** Declared by the operator. Only here does "sandbox" count. */
  environment?: string;
  productionMarkers: string[];
  /** Names, in which `*` stands for any text. */
  protectedBranches: string[];
  /** Further folders that count as the workspace. */
  workspaceFolders: string[];
  /** Holdpoint's own state folder and policy file. */
  guardedPaths: string[];
  trustedServers: string[];
  commands: CommandSpec[];
}

export const defaultClassifierSettings: ClassifierSettings = {
  productionMarkers: ["prod", "production"],
  protectedBranches: ["main", "master", "production"],
  workspaceFolders: [],
  guardedPaths: [],
  trustedServers: [],
  commands: [],
};
