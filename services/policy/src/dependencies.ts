import type { Agent, LivePolicy, Mirror, Proposals, ServiceContext, Stops } from "#bus";
import type { Person, RequestSlot, StoredElevation, StoredGrant } from "#lifecycle";
import type { Accounts } from "./accounts.ts";
import type { SharedValues } from "./shared-values.ts";

/** What the parts of the policy service share. */
export interface Dependencies extends ServiceContext {
  proposals: Proposals;
  policy: LivePolicy;
  stops: Stops;
  agents: Mirror<Agent>;
  people: Mirror<Person>;
  grants: Mirror<StoredGrant>;
  elevations: Mirror<StoredElevation>;
  tightened: Mirror<number>;
  accounts: Accounts;
  slots: SharedValues<RequestSlot[]>;
  /** The latest proposal to raise each alert, and when. */
  alerts: Map<string, { id: string; at: number }>;
}
