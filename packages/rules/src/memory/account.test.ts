import fc from "fast-check";
import { expect, test } from "vitest";
import {
  charge,
  chargesFor,
  defaultPolicy,
  failureLimit,
  newAccount,
  parsePolicy,
  refund,
  visitMeters,
} from "../index.ts";

const HOUR = 3_600_000;
const policyOf = (text) => parsePolicy(text, "p.yaml");
const question = { agent: "bot", proposal: {}, effects: [{ kind: "infra.delete" }] };
const metersOf = (text) => chargesFor(policyOf(text), question)[0].meters;
const threeAnHour = metersOf("limits: { budgets: [{ kind: infra.*, max: 3, per: 1h }] }");

test("no hour ever holds more than the limit, and a refusal always has a full period behind it", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(HOUR / 2), { minLength: 30, maxLength: 60 }), (gaps) => {
      let [account, now] = [newAccount(0), 0];
      const admitted = [];
      for (const [index, gap] of gaps.entries()) {
        now += gap;
        const within = (span) => admitted.filter((at) => at > now - span).length;
        const result = charge(account, threeAnHour, { ticket: `t${index}`, now }, "take");
        account = result.account;
        if (result.refusal) expect(within(HOUR + HOUR / 120)).toBeGreaterThanOrEqual(3);
        else admitted.push(now);
        expect(within(HOUR)).toBeLessThanOrEqual(3);
      }
    }),
    { seed: 4 },
  );
});

test("a ticket counts once, a look counts nothing, and a refund gives the room back", () => {
  const take = (account, ticket, how = "take") => charge(account, threeAnHour, { ticket, now: 5 }, how);
  const full = ["a", "a", "b", "c"].reduce(
    (account, ticket) => take(take(account, "x", "look").account, ticket).account,
    newAccount(0),
  );
  expect(full.receipts).toHaveLength(3);
  expect(take(full, "d").refusal).toBeDefined();
  expect(
    take(
      refund(full, (ticket) => ticket === "b", 0),
      "d",
    ).refusal,
  ).toBeUndefined();
});

test("a session ends at the lowest maxRuntime that covers it", () => {
  const meters = visitMeters(
    policyOf("limits: { maxRuntime: 1m }\nagents: { bot: { limits: { maxRuntime: 1h } } }"),
    "bot",
  );
  const at = (now) => charge(newAccount(0), meters, { ticket: "t", now }, "take").refusal?.meter.rule;
  expect([at(60_000), at(60_001)]).toEqual([undefined, "limits.maxRuntime"]);
});

test("an observed group's limit is reported and refuses nothing", () => {
  const meters = metersOf(
    "groups: { g: { agents: bot, enforcement: observe, limits: { rates: { max: 0, per: 1h } } } }",
  );
  const { refusal, observed } = charge(newAccount(0), meters, { ticket: "t", now: 0 }, "take");
  expect([refusal, observed.length]).toEqual([undefined, 1]);
});

test("by default nothing is counted but repeated failures", () => {
  expect([chargesFor(defaultPolicy, question), visitMeters(defaultPolicy, "bot")]).toEqual([[], []]);
  const limits = ["{}", "limits: { maxRepeatedFailures: 0 }", "safety: { level: permissive }"];
  expect(limits.map((text) => failureLimit(policyOf(text), "bot"))).toEqual([3, undefined, undefined]);
});
