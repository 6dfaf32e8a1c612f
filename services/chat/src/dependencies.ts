import type { Agent, LivePolicy, Mirror, Person, Proposals, ServiceContext, Stops, Store } from "#bus";

export interface Dependencies extends ServiceContext {
  proposals: Proposals;
  policy: LivePolicy;
  agents: Mirror<Agent>;
  people: Mirror<Person>;
  stops: Stops;
  done: Store<true>;
}
