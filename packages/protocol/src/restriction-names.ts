// The names that a policy and a proposal both use. Each list runs from narrowest to widest.

export const LEVELS = ["strict", "moderate", "permissive"] as const;
export type Level = (typeof LEVELS)[number];

export const MODES = ["read_only", "ci", "development", "full"] as const;
export type Mode = (typeof MODES)[number];

export const PROFILES = [
  "local_minimal",
  "sandbox_compute_and_store",
  "sandbox_network_restricted",
  "operator_full",
] as const;
export type Profile = (typeof PROFILES)[number];

export const TIERS = ["pure", "local_state", "network", "operator_sensitive"] as const;
export type Tier = (typeof TIERS)[number];

export const PERMISSIONS = [
  "filesystemRead",
  "filesystemWrite",
  "shellExecution",
  "gitWrite",
  "networkAccess",
] as const;
export type Permission = (typeof PERMISSIONS)[number];

export const STOP_SCOPES = ["session", "agent", "group", "everything"] as const;
export type StopScope = (typeof STOP_SCOPES)[number];

/** An entry of `allowed_commands` or `blocked_commands` is a program's name, or else a whole command. */
export function isWholeCommand(entry: string): boolean {
  return /[\s/]/.test(entry);
}

/** What a whole command may not hold: operators, or a pattern for its program. Either would match nothing. */
export const NOT_ONE_COMMAND = /[;&|<>()`\n]|^\S*[*?]\S*\s/;
export const ONE_COMMAND = "write one command, such as npm test, with no ; & | < > ( ) and no * in its program's name";
