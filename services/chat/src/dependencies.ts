import type { Agent, LivePolicy, Mirror, Proposals, ServiceContext, Stops, Store } from "#bus";
import type { Person } from "#lifecycle";

export interface Dependencies extends ServiceContext {
  proposals: Proposals;
  policy: LivePolicy;
  agents: Mirror<Agent>;
  people: Mirror<Person>;
  stops: Stops;
  done: Store<true>;
}
