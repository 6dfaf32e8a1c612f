import { type Effect, type EffectKind, type Profile, TIERS, type Tier } from "#protocol";

/** The least privilege that each kind of effect needs. */
export const KIND_TIERS: Record<EffectKind, Tier> = {
  "filesystem.read": "pure",
  "filesystem.write": "local_state",
  "filesystem.delete": "local_state",
  "filesystem.permissions": "local_state",
  "git.read": "pure",
  "git.write": "local_state",
  "git.discard": "local_state",
  "git.push": "network",
  "git.rewrite": "operator_sensitive",
  "shell.read": "pure",
  "shell.run": "local_state",
  "shell.install": "network",
  "shell.network": "network",
  "shell.sudo": "operator_sensitive",
  "shell.system": "operator_sensitive",
  "shell.opaque": "operator_sensitive",
  "api.read": "network",
  "api.write": "network",
  "api.admin": "operator_sensitive",
  "infra.read": "network",
  "infra.write": "operator_sensitive",
  "infra.delete": "operator_sensitive",
  "database.read": "pure",
  "database.write": "local_state",
  "database.delete": "local_state",
  "database.schema": "operator_sensitive",
  "database.admin": "operator_sensitive",
  "tool.read": "pure",
  "tool.write": "local_state",
  "tool.delete": "local_state",
  "tool.opaque": "operator_sensitive",
  "secret.read": "operator_sensitive",
  "secret.send": "operator_sensitive",
  "guard.tamper": "operator_sensitive",
};

const HIGHEST_TIERS: Record<Profile, Tier> = {
  local_minimal: "pure",
  sandbox_compute_and_store: "local_state",
  sandbox_network_restricted: "network",
  operator_full: "operator_sensitive",
};

export function tiersOf(profile: Profile): Tier[] {
  return TIERS.slice(0, TIERS.indexOf(HIGHEST_TIERS[profile]) + 1);
}

export function tierOf({ kind, network, scope }: Effect): Tier {
  const tier = KIND_TIERS[kind];
  return (network || scope === "remote") && tier !== "operator_sensitive" ? "network" : tier;
}
