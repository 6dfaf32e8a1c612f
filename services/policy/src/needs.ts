import { claimOnce, executorFacts, peopleBucket, RetryLater, standingGrantsBucket } from "#bus";
import { asOf, endOf, type Need, type Needs, takeSlot, useGrant } from "#lifecycle";
import { messageOf, type ProposalRef } from "#protocol";
import { charge, hasReceipt, noteFailure, noteInDiary, sessionAccount } from "#rules";
import type { Dependencies } from "./dependencies.ts";

const ALERT_PAUSE_MS = 10 * 60_000;

type Answerer<Name extends keyof Needs> = (
  dependencies: Dependencies,
  ref: ProposalRef,
  need: Needs[Name][0],
) => Promise<Needs[Name][1]>;

const ANSWERERS: { [Name in keyof Needs]: Answerer<Name> } = {
  open: ({ proposals }, _ref, { sealed }) => proposals.vault.open(sealed),
  seal: ({ proposals }, _ref, { value }) => proposals.vault.seal(value),
  record: ({ proposals }, { agent }, { id }) => proposals.find({ agent, id }),
  people: async ({ bus }) => asOf(await (await bus.store(peopleBucket)).values(), Date.now()),
  facts: ({ bus, policy }, { agent }, { action, context, lastTry }) =>
    executorFacts(bus, policy.current, { agent, action, context }).catch((error: unknown) =>
      lastTry ? { failure: messageOf(error) } : Promise.reject(error),
    ),
  sessionStart: ({ accounts }, { agent }, { session }) =>
    accounts.change(sessionAccount(agent, session), (account, isNew) => [
      account,
      isNew ? undefined : account.startedAt,
    ]),
  secretRead: ({ accounts }, { agent }, { session }) =>
    accounts.change(sessionAccount(agent, session), (account) => [
      // A session with no id that keeps sending does not lapse, and so does not lose its mark.
      account.secretRead && !session ? { ...account, activeAt: Date.now() } : account,
      account.secretRead ?? false,
    ]),
  markSecretRead: ({ accounts }, { agent }, { session }) =>
    accounts.edit(sessionAccount(agent, session), (account) => ({
      ...account,
      secretRead: true,
      activeAt: Date.now(),
    })),
  failureStreak: async ({ accounts }, { agent }, { session, failure }) => {
    const noted = await accounts.edit(sessionAccount(agent, session), (account) =>
      noteFailure(account, failure, Date.now()),
    );
    return noted.failure?.tickets.length ?? 0;
  },
  charge: ({ accounts }, _ref, { account: name, meters, ticket, how, diary }) =>
    accounts.change(name, (account) => {
      const charged = charge(account, meters, { ticket, now: Date.now() }, how);
      const isNoted = diary && !charged.refusal && !hasReceipt(account, ticket);
      return [isNoted ? noteInDiary(charged.account, ...diary) : charged.account, charged];
    }),
  grantUse: async ({ bus, grants }, _ref, { grant, ticket }) => {
    const store = await bus.store(standingGrantsBucket);
    const stored = await store.update(grant, (current) => useGrant(current, ticket, Date.now()));
    // A release looks for the use in the mirror.
    await grants.refresh(grant);
    return stored?.usedBy.includes(ticket) ?? false;
  },
  elevation: async (dependencies, _ref, { id }) => {
    const stored = await dependencies.elevations.refresh(id);
    return stored !== undefined && !endOf(stored, dependencies, Date.now());
  },
  slot: ({ slots }, { agent }, request) => slots.change(agent, (all = []) => takeSlot(all, request, Date.now())),
  claim: ({ bus }, { agent, id: taker }, { what, id, revised }) => claimOnce(bus, what, { agent, id, revised }, taker),
  alert: async ({ alerts }, { id }, { message }) => {
    const last = alerts.get(message);
    // The same proposal, handled again, keeps its alert.
    if (last && last.id !== id && Date.now() - last.at < ALERT_PAUSE_MS) return false;
    alerts.set(message, { id, at: Date.now() });
    return true;
  },
  wait: (_dependencies, _ref, { ms }) => Promise.reject(new RetryLater(ms)),
};

export function answer(dependencies: Dependencies, ref: ProposalRef, need: Need): Promise<unknown> {
  return (ANSWERERS[need.need] as Answerer<keyof Needs>)(dependencies, ref, need);
}
