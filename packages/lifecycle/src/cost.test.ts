import { expect, test } from "vitest";
import { actionDigest } from "#protocol";
import { charge, newAccount, parsePolicy } from "#rules";
import { describeProposal, isNeed, keyOf, requestDigest, requestSummary, step } from "./index.ts";

const now = Date.parse("2030-01-01T00:00:00Z");
const context = { workspace: "/w", cwd: "/w" };
const sealed = (value) => ({ inline: JSON.stringify(value) });
const refund = (amount) => ({ kind: "tool", server: "shop", name: "refund", arguments: { amount } });
const policyOf = (verdict, cost = "action.arguments.amount") =>
  parsePolicy(JSON.stringify({ limits: { maxCost: 500 }, rules: [{ id: "refunds", when: true, verdict, cost }] }), "p");

/** One session, whose account is kept from step to step. */
function session(policy) {
  let [account, proposals] = [newAccount(now), 0];
  const people = () => [{ name: "ana", roles: ["approver"], tokenHash: "", revoked: false }];
  const needs = {
    open: (need) => JSON.parse(need.sealed.inline),
    seal: (need) => sealed(need.value),
    people,
    facts: () => ({}),
    slot: () => ({ type: "own", isLast: false }),
    secretRead: () => false,
    charge({ meters, ticket, how }) {
      const charged = charge(account, meters, { ticket, now }, how);
      account = charged.account;
      return charged;
    },
  };
  function apply(record, input, under = policy) {
    const world = { now, policy: under, guardedPaths: [], agent: {}, stops: [], people, answers: new Map() };
    for (;;) {
      const result = step(record, input, {
        ...world,
        grants: () => [],
        acceptsKey: () => true,
        elevations: [],
        barToRehearsal: () => "No.",
      });
      if (!isNeed(result)) return result;
      world.answers.set(keyOf(result), needs[result.need](result));
    }
  }
  return {
    used: () => (account.used.cost?.[0][1] ?? 0) / 1e6,
    propose(action, { at = context, ...more } = {}) {
      const subject = { agent: "bot", proposal: { action, ...more }, context: at, facts: {}, guardedPaths: [] };
      const detail = describeProposal(policy, subject);
      const digest = actionDigest({ agent: "bot", action, context: at, execute: more.execute ?? false });
      const [id, policyHash] = [`p${proposals++}`, policy.hash];
      const classified = { agent: "bot", id, digest, receivedAt: now, policyHash, detail: sealed(detail) };
      return apply(undefined, { type: "admit", classified, detail, traceId: "t" });
    },
    vote({ record }, choice, more = {}, under?) {
      const [time, digest] = [new Date(now).toISOString(), requestDigest(record)];
      const vote = { agent: "bot", id: record.id, voteId: choice, voter: "ana", channel: "api", choice, time, digest };
      return apply(record, { type: "vote", votes: [{ ...vote, ...more }] }, under);
    },
  };
}

const dataOf = ({ events }, type) => events.find((event) => event.type === type).data;

test("570 of refunds do not fit in 500, whatever the agent declares", () => {
  const { propose, used } = session(policyOf("allow"));
  const steps = [{}, { cost: 0 }, { cost: 1 }].map((declared) => propose(refund(190), declared));
  expect(steps.map((each) => dataOf(each, "decided"))).toMatchObject([
    { verdict: "allow", cost: 190, costRule: "refunds" },
    { verdict: "allow", cost: 190 },
    { verdict: "block", cost: 190, reasons: [{ rule: "limits.maxCost" }] },
  ]);
  expect(propose(refund(-190)).record.state).toBe("blocked");
  expect([propose(refund(120)).record.state, used()]).toEqual(["allowed", 500]);
});

test("the approver sees the cost, and an edit is costed afresh", () => {
  const { propose, vote, used } = session(policyOf("ask"));
  const asked = propose(refund(50), { execute: true });
  expect(requestSummary(asked.record, now).cost).toBe(50);
  expect(dataOf(vote(asked, "modify", { action: sealed(refund("lots")) }), "voted").counted).toBe(false);
  const edited = vote(asked, "modify", { action: sealed(refund(400)) });
  expect([dataOf(edited, "modified").cost, requestSummary(edited.record, now).cost, used()]).toEqual([400, 400, 0]);
  expect([dataOf(vote(edited, "approve"), "approved").cost, used()]).toEqual([400, 400]);

  const raised = vote(propose(refund(50), { execute: true }), "modify", { action: sealed(refund(101)) });
  expect([vote(raised, "approve").record.state, used()]).toEqual(["blocked", 400]);
});

test("an approval counts, and records, the cost under the policy then in force", () => {
  const { propose, vote, used } = session(policyOf("ask"));
  const approved = vote(propose(refund(50)), "approve", {}, policyOf("ask", "action.arguments.amount * 2"));
  expect([approved.record.ruling.cost, dataOf(approved, "approved").cost, used()]).toEqual([100, 100, 100]);
});

test("a proposal does not get out of paying by naming a command that sent it", () => {
  const at = { ...context, traffic: { command: "curl", run: "hook", expected: "named" } };
  const { propose, used } = session(policyOf("allow", 'action.kind == "http" ? 7 : 190'));
  propose(refund(190), { at });
  propose({ kind: "http", method: "POST", url: "https://pay.test/refunds" }, { at });
  expect(used()).toBe(197);
});
