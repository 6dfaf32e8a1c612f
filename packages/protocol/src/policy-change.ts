/** Where a policy came from and who made it, from the data of a `policy_changed` event. */
export function describePolicyChange({ source, by, commit }: Record<string, unknown>): string {
  if (source === "default") return "the built-in default";
  if (!by) return String(source);
  return commit
    ? `${source}, committed by ${by} in ${String(commit).slice(0, 12)}`
    : `${source}, a file owned by ${by}`;
}
