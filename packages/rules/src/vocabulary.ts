export const PROTECTED_OPERATIONS = [
  "file_deletion",
  "file_overwrite",
  "permission_changes",
  "system_commands",
  "production_api_calls",
  "database_changes",
  "irreversible_tools",
] as const;
export type ProtectedOperation = (typeof PROTECTED_OPERATIONS)[number];

/** The built-in rules that an operator's rule can lift. */
export const BUILT_IN_RULES = [
  "protected_files",
  "protected_branches",
  "root_deletion",
  "shutdown",
  "large_change",
  "mass_deletion",
  "force_push",
  "dependency_changes",
  "production_config",
  "commits",
  "merges",
  "home_reads",
  "allowed_commands",
  "blocked_commands",
  "allowed_hosts",
  "blocked_hosts",
  "after_secret",
] as const;
export type BuiltInRule = (typeof BUILT_IN_RULES)[number];
