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
