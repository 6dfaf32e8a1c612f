import {
  type ApprovalRecord,
  approvalOf,
  eventSubject,
  grantPreviewCall,
  isLive,
  Mirror,
  type ProposalRecord,
  peopleBucket,
  type StoredGrant,
  standingGrantsBucket,
  type Vote,
  voterOf,
} from "#bus";
import { quotesSecret } from "#effects";
import { type Effect, type GrantBounds, type GrantTerms, HoldpointError, isoTime, newEvent } from "#protocol";
import {
  barToApproving,
  effectsThatAsk,
  grantPatterns,
  patternsCover,
  patternsExplain,
  type Voter,
  withoutEchoes,
} from "#rules";
import type { Dependencies } from "../dependencies.ts";
import type { Judgement } from "../judge.ts";
import type { Step } from "../step.ts";
import { andThen, overrule } from "./outcomes.ts";
import { currentTerms, judgeAgain } from "./terms.ts";

const DEFAULT_SECONDS = 86_400;
const MOST_PATTERNS = 50;
const RECENT_USES = 100;

/** Why one person's word cannot stand for later requests on these terms, if it cannot. */
function barToGrants({ flows, confirm }: ApprovalRecord): string | undefined {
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

function termsOf(record: ProposalRecord, bounds: GrantBounds, judgement: Judgement): GrantTerms {
  const { policy, question } = judgement;
  const bar = barToGrants(currentTerms(approvalOf(record), judgement));
  if (bar) throw noGrant(bar);
  const asking = withoutEchoes(effectsThatAsk(policy, question), question.measured);
  if (asking.length === 0) throw noGrant("the question does not come from its effects alone");
  const covers = grantPatterns(asking);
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

export function answerGrantPreviews(dependencies: Dependencies): void {
  dependencies.bus.answer(grantPreviewCall, async ({ bounds, ...ref }) => {
    const record = await dependencies.proposals.get(ref);
    return termsOf(record, bounds, await judgeAgain(dependencies, record));
  });
}

/** Saved before the approval that it comes with, so that the agent's very next proposal finds it. Safe to repeat. */
export async function giveGrant(
  { bus }: Dependencies,
  record: ProposalRecord,
  { voteId, voter, channel, user, grant: bounds }: Vote & { grant: GrantBounds },
  judgement: Judgement,
): Promise<void> {
  if (judgement.ruling.verdict !== "ask") return;
  const terms = termsOf(record, bounds, judgement);
  const { flows, receipts } = approvalOf(record);
  if (receipts.at(-1)?.routes?.length !== flows.length) throw noGrant("it needs someone else's approval too");
  const grant = { ...terms, id: voteId.replaceAll("-", "").slice(0, 12), by: voter, request: record.id };
  await bus.record(
    newEvent({ type: "grant_given", data: { ...grant, used: 0 } }, eventSubject(record), `${voteId}/grant`),
  );
  const store = await bus.store(standingGrantsBucket);
  await store.swap(grant.id, { grant, origin: { voter, channel, user }, usedBy: [], used: 0 }, 0);
  const mirror = await Mirror.shared(bus, standingGrantsBucket);
  await mirror.refresh(grant.id);
  for (const { grant: old } of mirror.values()) {
    if (old.expiresAt && Date.parse(old.expiresAt) < Date.now()) await store.delete(old.id);
  }
}

/** Allows a proposal by the first grant that covers all that it asks about, and whose giver could still approve it. */
export async function allowByGrant(
  dependencies: Dependencies,
  step: Step,
  judgement: Judgement,
  approval: ApprovalRecord,
): Promise<Step | undefined> {
  if (barToGrants(approval)) return undefined;
  const { bus } = dependencies;
  const { policy, question } = judgement;
  const { agent, session, id } = step.record;
  const { effects } = question;
  const measured = new Set(question.measured);
  const people = (await Mirror.shared(bus, peopleBucket)).values();
  for (const { grant, origin } of (await Mirror.shared(bus, standingGrantsBucket)).values()) {
    if (grant.agent !== agent || (grant.session && grant.session !== session)) continue;
    if (grant.workspace !== question.context.workspace || grant.environment !== question.context.environment) continue;
    const granted = (effect: Effect): boolean =>
      patternsCover(grant.covers, effect) || (measured.has(effect) && patternsExplain(grant.covers, effect));
    if (![...effects, ...measured].some(granted)) continue;
    if (!satisfies(voterOf(origin, people, policy), approval)) continue;
    const withGrant = await judgeAgain(dependencies, step.record, { granted, effects, measured: question.measured });
    if (withGrant.ruling.verdict !== "allow") continue;
    const stored = await (await bus.store(standingGrantsBucket)).update(grant.id, (current) => use(current, id));
    if (!stored?.usedBy.includes(id)) continue;
    const allowed = overrule(step, "allowed", withGrant);
    const events = [{ type: "grant_used", data: { grant: grant.id, by: grant.by } } as const];
    return andThen(allowed, { record: allowed.record, events });
  }
  return undefined;
}

function use(stored: StoredGrant | undefined, id: string): StoredGrant | undefined {
  if (!stored || !isLive(stored) || stored.usedBy.includes(id)) return undefined;
  return { ...stored, used: stored.used + 1, usedBy: [...stored.usedBy.slice(1 - RECENT_USES), id] };
}
