/** People who may answer from `after` seconds on. With neither users nor groups, any approver may. */
export interface Tier {
  after: number;
  users: string[];
  groups: string[];
}

/** One route's terms, with every default filled in. */
export interface Flow {
  route: string;
  tiers: Tier[];
  quorum: number;
  selfApproval: boolean;
  grants: boolean;
  remindEvery?: number;
  /** It is asked for an elevation, so its approvers must be known not to be the person who asked. */
  isElevation?: true;
}

export interface Voter {
  name: string;
  groups: string[];
  /** Every name by which a proposal or a route may refer to them. */
  aliases: string[];
  /** Not known to be one particular human: an unlinked chat user, or the local approver that anyone at the machine is. */
  guest: boolean;
}

/** A voter, and how many seconds after the request was opened they answered. */
export interface Turn {
  voter: Voter;
  at: number;
}

const MOST_REMINDERS = 20;

function among(names: string[], wanted: string[]): boolean {
  return names.some((name) => wanted.some((other) => other.trim().toLowerCase() === name.toLowerCase()));
}

function inTier({ users, groups }: Tier, voter: Voter): boolean {
  if (users.length + groups.length === 0) return true;
  return users.includes(voter.name) || voter.groups.some((group) => groups.includes(group));
}

export function openTiers(flow: Flow, at: number): Tier[] {
  return flow.tiers.filter(({ after }) => after <= Math.max(at, 0));
}

/** The users and groups of some tiers together. Both are empty where one of the tiers is open to any approver. */
export function audienceOf(tiers: Tier[]): Pick<Tier, "users" | "groups"> {
  if (tiers.some(({ users, groups }) => users.length + groups.length === 0)) return { users: [], groups: [] };
  return {
    users: [...new Set(tiers.flatMap(({ users }) => users))],
    groups: [...new Set(tiers.flatMap(({ groups }) => groups))],
  };
}

/** Why a route does not let someone answer at all, if it does not. */
export function barToAnswering(flow: Flow, { voter, at }: Turn): string | undefined {
  const tiers = openTiers(flow, at);
  if (tiers.some((tier) => inTier(tier, voter))) return undefined;
  const { users, groups } = audienceOf(tiers);
  const who = [...users, ...groups.map((group) => `the group ${group}`)].join(", ");
  const later = flow.tiers.some((tier) => inTier(tier, voter)) ? ", and has not escalated to you yet" : "";
  return `the route ${flow.route} is answered by ${who}${later}`;
}

/** Why someone's approval does not count on a route, if it does not. */
export function barToApproving(flow: Flow, turn: Turn, requesters: string[]): string | undefined {
  if (!flow.selfApproval && among(turn.voter.aliases, requesters)) {
    const bond = flow.isElevation ? "you asked for it or its agent acts for you" : "the agent acts for you";
    return `${bond}, and the route ${flow.route} needs someone else`;
  }
  if (turn.voter.guest && flow.isElevation) {
    return "an elevation needs someone other than whoever asked, so you must answer under your own name (`holdpoint people add`)";
  }
  // A guest could be the same human as a person who has approved elsewhere.
  if (turn.voter.guest && flow.quorum > 1) {
    return `the route ${flow.route} needs ${flow.quorum} people, so you must answer under your own name (\`holdpoint people add\`)`;
  }
  return barToAnswering(flow, turn);
}

/** The different people whose approvals count on a route. */
export function approversOn(flow: Flow, approvals: Turn[], requesters: string[]): string[] {
  const valid = approvals.filter((turn) => !barToApproving(flow, turn, requesters));
  return [...new Set(valid.map(({ voter }) => voter.name))];
}

/** The first route that these voters could not satisfy even if all of them approved. */
export function impossibleFlow(flows: Flow[], voters: Voter[], requesters: string[]): Flow | undefined {
  const turns = voters.map((voter) => ({ voter, at: Infinity }));
  return flows.find((flow) => approversOn(flow, turns, requesters).length < flow.quorum);
}

export type Moment = { at: number } & ({ type: "reminder" } | { type: "escalated"; flow: Flow; tier: number });

/** A request's reminders and escalations, in order, in seconds from its opening. */
export function timeline(flows: Flow[], timeoutSeconds: number): Moment[] {
  const escalations = flows.flatMap((flow) =>
    flow.tiers.map(({ after }, tier): Moment => ({ type: "escalated", at: after, flow, tier })).slice(1),
  );
  const period = Math.min(...flows.map(({ remindEvery = Infinity }) => remindEvery));
  const reminders = Array.from(
    { length: MOST_REMINDERS },
    (_, index): Moment => ({ type: "reminder", at: period * (index + 1) }),
  ).filter(({ at }) => !escalations.some((escalation) => escalation.at === at));
  return [...escalations, ...reminders].filter(({ at }) => at < timeoutSeconds).sort((a, b) => a.at - b.at);
}
