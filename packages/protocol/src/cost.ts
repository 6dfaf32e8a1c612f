import type { Ruling } from "./decision.ts";

/** The most that one action may cost, and the highest limit on cost. */
export const MAX_COST = 1e9;

/** The cost that counts, and whose word it is. */
export function describeCost({ cost, costRule }: Pick<Ruling, "cost" | "costRule">): string | undefined {
  return cost === undefined ? undefined : `${cost}, ${costRule ? `by the rule ${costRule}` : "as the agent declared"}`;
}
