import { quotesSecret, redact } from "#effects";
import { type Effect, type GrantBounds, type GrantTerms, HoldpointError, isoTime } from "#protocol";
import {
  barToApproving,
  effectsThatAsk,
  grantPatterns,
  patternsCover,
  patternsExplain,
  type Voter,
  withoutEchoes,
} from "#rules";
import { isBlocked } from "../block.ts";
import { type Draft, emit, order } from "../draft.ts";
import { adopt, type Judgement, judge } from "../judge.ts";
import { keep, ticketOf } from "../limits.ts";
import { allow } from "../proceed.ts";
import { type ApprovalRecord, approvalOf, type ProposalRecord } from "../record.ts";
import type { Vote } from "../requests/vote.ts";
import { voterOf } from "../requests/voters.ts";
import { need } from "../world.ts";
import { currentTerms } from "./terms.ts";

const DEFAULT_SECONDS = 86_400;
const MOST_PATTERNS = 50;

/** Why one person's word cannot stand for later requests on these terms, if it cannot. */
function barToGrants({ flows, confirm }: ApprovalRecord): string | undefined {
  if (flows.some(({ isElevation }) => isElevation)) return "it asks for an elevation";
  if (confirm) return "it is dangerous and in production";
  const strict = flows.find(({ grants, quorum }) => !grants || quorum > 1);
  return strict && `the route ${strict.route} ${strict.grants ? `needs ${strict.quorum} people` : "forbids grants"}`;
}

function satisfies(voter: Voter | undefined, { flows, requesters }: ApprovalRecord): boolean {
  return voter !== undefined && flows.every((flow) => !barToApproving(flow, { voter, at: Infinity }, requesters));
}

function noGrant(why: string): HoldpointError {
  return new HoldpointError("invalid_request", `No standing grant is possible: ${why}. Approve it once instead.`);
}

export function grantTerms(record: ProposalRecord, bounds: GrantBounds, judgement: Judgement): GrantTerms {
  const { policy, question } = judgement;
  const bar = barToGrants(currentTerms(approvalOf(record), judgement));
  if (bar) throw noGrant(bar);
  const asking = withoutEchoes(effectsThatAsk(policy, question), question.measured);
  if (asking.length === 0) throw noGrant("the question does not come from its effects alone");
  const covers = grantPatterns(asking, bounds.wide);
  if (!covers) throw noGrant("what it does is not known well enough to recognise it again");
  if (covers.length > MOST_PATTERNS) throw noGrant(`it has more than ${MOST_PATTERNS} effects that ask`);
  if (covers.some((pattern) => quotesSecret(pattern, judgement.hide))) {
    throw noGrant("its target holds a secret");
  }
  if (bounds.session && !record.session) throw noGrant("the agent named no session");
  const { workspace, environment } = question.context;
  if (bounds.project && !workspace) throw noGrant("the agent named no workspace");
  const seconds = bounds.seconds ?? (bounds.project ? undefined : DEFAULT_SECONDS);
  return {
    agent: record.agent,
    session: bounds.session && record.session,
    workspace,
    environment,
    covers,
    expiresAt: seconds === undefined ? undefined : isoTime(question.now.getTime() + seconds * 1000),
    uses: bounds.uses,
  };
}

/** The standing grant that comes with an approval. Throws `invalid_request` where there can be none. */
export function giveGrant(draft: Draft, vote: Vote, bounds: GrantBounds, judgement: Judgement): Draft {
  if (judgement.ruling.verdict !== "ask") return draft;
  return saveGrant(draft, vote, grantTerms(draft.record, bounds, judgement), 0);
}

/** `nth` tells apart the grants of one vote. */
export function saveGrant(draft: Draft, { voteId, voter, channel, user }: Vote, terms: GrantTerms, nth: number): Draft {
  const { record } = draft;
  const { flows, receipts } = approvalOf(record);
  if (receipts.at(-1)?.routes?.length !== flows.length) throw noGrant("it needs someone else's approval too");
  const grant = {
    ...terms,
    id: voteId.replaceAll("-", "").slice(12 * nth, 12 * nth + 12),
    by: voter,
    request: record.id,
  };
  const given = emit(draft, { type: "grant_given", data: { ...grant, used: 0 } });
  return order(given, { type: "saveGrant", grant: { grant, origin: { voter, channel, user }, usedBy: [], used: 0 } });
}

/** Allows a proposal by the first grant that covers all that it asks about, and whose giver could still approve it. */
export function allowByGrant(
  draft: Draft,
  { policy, question }: Judgement,
  approval: ApprovalRecord,
): Draft | undefined {
  if (barToGrants(approval)) return undefined;
  const { world, record } = draft;
  const { effects, context } = question;
  const measured = new Set(question.measured);
  for (const { grant, origin } of world.grants()) {
    if (grant.agent !== record.agent || (grant.session && grant.session !== record.session)) continue;
    if (grant.workspace !== context.workspace || grant.environment !== context.environment) continue;
    if (grant.command !== undefined && grant.command !== redact(context.traffic?.command ?? "")) continue;
    const granted = (effect: Effect): boolean =>
      patternsCover(grant.covers, effect) || (measured.has(effect) && patternsExplain(grant.covers, effect));
    if (![...effects, ...measured].some(granted)) continue;
    if (!satisfies(voterOf(origin, world.people(), policy), approval)) continue;
    const withGrant = judge(draft, { granted, effects, measured: question.measured });
    const ticket = ticketOf(record, `grant ${grant.id}`);
    if (withGrant.ruling.verdict !== "allow" || !need(world, "grantUse", { grant: grant.id, ticket })) continue;
    const allowed = allow(adopt(draft, withGrant));
    if (isBlocked(allowed)) return allowed;
    return emit(keep(allowed, ticket), { type: "grant_used", data: { grant: grant.id, by: grant.by } });
  }
  return undefined;
}
