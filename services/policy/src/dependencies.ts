import type { Agent, LivePolicy, Mirror, Proposals, ServiceContext } from "#bus";
import type { Memory } from "./controls/memory.ts";
import type { Ledger } from "./ledger.ts";

/** What the parts of the policy service share. */
export interface Dependencies extends ServiceContext {
  ledger: Ledger;
  proposals: Proposals;
  policy: LivePolicy;
  memory: Memory;
  agents: Mirror<Agent>;
}
