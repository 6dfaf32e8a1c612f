import { describe, expect, test } from "vitest";
import { redactAction } from "#effects";
import { parseExactly } from "#protocol";
import { assess, chargesFor, parsePolicy, replay, ruleOn, surplusCharges } from "./index.ts";

const context = { workspace: "/w", cwd: "/w", home: "/home/dev" };
const REFUNDS = { id: "refunds", when: 'action.name == "refund"', cost: "action.arguments.amount" };
const policyOf = (rules, more = {}) => parsePolicy(JSON.stringify({ rules, ...more }), "p.json");
const refund = (amount, more = {}) => ({
  kind: "tool",
  server: "shop",
  name: "refund",
  arguments: { amount, ...more },
});
const shell = (command) => ({ kind: "shell", command });
const assessed = (policy, action, { agent = "bot", at = context, ...more } = {}) =>
  assess(policy, { agent, proposal: { action, ...more }, context: at, facts: {}, guardedPaths: [], now: new Date(0) });
const rulingOn = (rules, action, more?) => assessed(policyOf(rules), action, more).ruling;

describe("an amount", () => {
  const rulingFor = (json) => rulingOn([REFUNDS], refund(parseExactly(json)));

  test.each([
    ["190", 190],
    ["0", 0],
    ["0.25", 0.25],
    ["1e9", 1e9],
    ['"190"', 190],
    ['"190.50"', 190.5],
    ["190.000000000000000000001", 190],
    ["1e-9", 0.000001],
  ])("of %s counts as %d", (json, cost) => {
    expect(rulingFor(json)).toMatchObject({ verdict: "ask", cost, costRule: "refunds" });
  });

  test.each([
    ...["-190", '"-190"', "-9007199254740993", "-1e999"].map((json) => [json, "is negative"]),
    ...["1000000001", "9007199254740993", "1e999"].map((json) => [json, "is more than 1,000,000,000"]),
    ...["null", "true", "[190]", "{}", '{"$number":"190"}'].map((json) => [json, "is not a number"]),
    ...["", " 5", "1,900", "$190", "1e3", "0x10", "NaN", "Infinity"].map((text) => [`"${text}"`, "is not a number"]),
  ])("of %s blocks, since it %s", (json, why) => {
    const reasons = [{ rule: "limits.cost", message: expect.stringContaining(why) }];
    expect(rulingFor(json)).toMatchObject({ verdict: "block", reasons });
  });

  test.each([
    ["a declared cost", [REFUNDS], {}],
    ["a rule that allows", [{ ...REFUNDS, verdict: "allow" }], {}],
    ["the level permissive", [REFUNDS], { safety: { level: "permissive" } }],
  ])("that is missing blocks, in spite of %s", (_name, rules, more) => {
    expect(assessed(policyOf(rules, more), { ...refund(0), arguments: {} }, { cost: 5 }).ruling).toMatchObject({
      verdict: "block",
      reasons: [{ message: "The rule refunds could not work out what this costs: No such key: amount." }],
    });
  });

  test.each([
    ["action.arguments.amount / 100", 19_050, 190.5],
    ["2 * action.arguments.amount + 1", 3, 7],
    ["double(action.arguments.amount) + 1", "3", 4],
    ["action.arguments.amount + action.arguments.amount", "01", undefined],
    ["1 / action.arguments.amount", 0, undefined],
    ["action.arguments.amount / action.arguments.amount", 0, undefined],
    [12.5, 0, 12.5],
  ])("in %s, of %j, costs %s", (cost, amount, expected) => {
    const ruling = rulingOn([{ ...REFUNDS, cost }], refund(amount));
    expect([ruling.verdict, ruling.cost]).toEqual([expected === undefined ? "block" : "ask", expected]);
  });
});

test("the higher of the declared cost and the rules' counts, in any order", () => {
  const flat = { id: "flat", match: { kind: "tool.*" }, cost: 20 };
  for (const rules of [
    [REFUNDS, flat],
    [flat, REFUNDS],
  ]) {
    expect(rulingOn(rules, refund(190), { cost: 0 })).toMatchObject({ cost: 190, costRule: "refunds" });
    expect(rulingOn(rules, refund(5))).toMatchObject({ cost: 20, costRule: "flat" });
    const { cost, costRule } = rulingOn(rules, refund(190), { cost: 200 });
    expect([cost, costRule]).toEqual([200, undefined]);
  }
});

test("a rule with only a cost leaves the verdict alone, and other actions have no cost", () => {
  const rules = [{ id: "all", match: { kind: "*" }, cost: 1 }];
  for (const command of ["ls", "git reset --hard", "sudo ls"])
    expect(rulingOn(rules, shell(command)).reasons).toEqual(rulingOn([], shell(command)).reasons);
  expect(rulingOn([REFUNDS], shell("ls"))).not.toHaveProperty("cost");
});

test("a batch sums its parts, like ones too, and a negative part gives nothing back", () => {
  const batch = (...parts) => ({ kind: "batch", parts });
  expect(rulingOn([REFUNDS], batch(refund(0.1), shell("ls"), refund(0.1), refund(0.1))).cost).toBe(0.3);
  expect(rulingOn([REFUNDS], batch(refund(190), refund(-190))).verdict).toBe("block");
});

test("a shell line sums the commands that a rule matches, and counts a rule on the whole action once", () => {
  const line = shell("aws ec2 run-instances --count 1 > a.json && aws ec2 run-instances --count 2 && ls");
  expect(rulingOn([{ id: "each", match: { program: "aws" }, cost: 5 }], line).cost).toBe(10);
  expect(rulingOn([{ id: "once", when: 'action.command.contains("aws")', cost: 5 }], line).cost).toBe(5);
});

test.each([
  ["refund 1; refund 1; refund 1", 570],
  ["for id in 1 2 3; do refund $id; done", 570],
  ["for a in 1 2; do for b in 1 2; do bash -c 'refund 1'; done; done", 760],
  ["again() { refund 1; }; again; again", 380],
  ["refund 1; while read line; do echo $line; done < ids | xargs wc -l", 190],
  ["cat ids | xargs -n1 refund", "block"],
  ["cat ids | /usr/bin/xargs -I% sh -c 'refund %'", "block"],
  ["find . -name '*.json' -exec refund {} ';'", "block"],
  ["while read id; do refund $id; done < ids", "block"],
  ["for id in $(cat ids); do refund $id; done", "block"],
  ["for file in *.json; do refund $file; done", "block"],
  ["watch refund 1", "block"],
])("each run of a command counts: %s", (line, outcome) => {
  const ruling = rulingOn([{ id: "each", match: { program: "refund" }, cost: 190 }], shell(line));
  expect(ruling.reasons.some(({ rule }) => rule === "limits.cost") ? ruling.verdict : ruling.cost).toBe(outcome);
});

test("a cost counts wherever its rule may apply", () => {
  const failing = { ...REFUNDS, when: 'action.arguments.currency == "USD"' };
  expect(rulingOn([failing], refund(190)).cost).toBe(190);
  const placed = { id: "live", match: { kind: "infra.write", place: { context: "live" } }, cost: 3, verdict: "allow" };
  expect(rulingOn([placed], shell("kubectl scale deployment web --replicas 9")).cost).toBe(3);
  expect(rulingOn([{ ...REFUNDS, match: { agent: "cli" } }], refund(190), { agent: "mcp" }).cost).toBe(190);
  const policy = policyOf([{ id: "data", match: { target: "sub/data" }, cost: 4 }]);
  const { question } = assessed(policy, shell("touch data/a"), { at: { workspace: "/w/sub", cwd: "/w/sub" } });
  expect(ruleOn(policy, question, "/w").ruling.cost).toBe(4);
});

test("a request that its command names is costed only by rules that could not see it in the command", () => {
  const at = { ...context, traffic: { command: "curl", run: "hook", expected: "named" } };
  const [post, match] = [{ kind: "http", method: "POST", url: "https://pay.test/a" }, { host: "pay.test" }];
  expect(rulingOn([{ id: "a", match, cost: 2 }], post, { at }).cost).toBeUndefined();
  expect(rulingOn([{ id: "a", match, when: 'action.method == "POST"', cost: 2 }], post, { at }).cost).toBe(2);
  expect(rulingOn([{ id: "a", match: { kind: "tool.*" }, cost: 2 }], refund(1), { at }).cost).toBe(2);
});

test("an observed rule's cost is recorded and not counted", () => {
  const rules = [{ ...REFUNDS, enforcement: "observe" }];
  const { cost, observed } = rulingOn(rules, refund(190));
  expect([cost, observed[0].message]).toEqual([undefined, "The rule refunds would count a cost of 190."]);
  expect(rulingOn(rules, refund(-1))).toMatchObject({ verdict: "ask", observed: [{ verdict: "block" }] });
});

test("it counts toward every limit on cost", () => {
  const allowance = [{ maxCost: 500, per: "1h" }];
  const policy = policyOf([REFUNDS], { limits: { maxCost: 500, rates: allowance, budgets: allowance } });
  const meters = chargesFor(policy, assessed(policy, refund(190)).question).flatMap((each) => each.meters);
  expect(Object.fromEntries(meters.map(({ rule, amount }) => [rule, amount / 1e6]))).toEqual({
    "limits.maxCost": 190,
    "limits.rates": 190,
    "limits.budgets": 190,
    budget_limit: 190,
  });
  expect(assessed(policy, refund(501)).ruling).toMatchObject({ verdict: "block", cost: 501 });
  expect(assessed(policy, refund(190), { cost: 1, budget_limit: 100 }).ruling.reasons).toEqual([
    { rule: "budget_limit", message: "This costs 190, and the budget is 100." },
  ]);
});

test("a measured change owes what it costs beyond its prediction", () => {
  const rule = { id: "rows", match: { kind: "database.delete" }, cost: "has(effect.count) ? effect.count : 1" };
  const policy = policyOf([rule], { limits: { maxCost: 500 } });
  const { question } = assessed(policy, { kind: "sql", statement: "DELETE FROM a WHERE b" });
  const measured = [30, 7].map((count) => ({ ...question.effects[0], count }));
  expect(surplusCharges(policy, { ...question, measured })[0].meters[0].amount).toBe(36e6);
});

test("a replay agrees, also where the amount was redacted", async () => {
  const policy = policyOf([REFUNDS, { id: "keys", when: 'action.name == "buy"', cost: "action.arguments.token" }]);
  const bought = { ...refund(1, { token: 900 }), name: "buy" };
  expect(redactAction(bought).arguments.token).not.toBe(900);
  const history = [refund(90), refund(190), refund(-1), bought].map((action, index) => {
    const narrowing = action === bought ? {} : { budget_limit: 100 };
    const proposed = { action: redactAction(action), context, narrowing, summary: "" };
    return { id: `${index}`, agent: "bot", time: 0, proposed, decided: assessed(policy, action, narrowing).ruling };
  });
  expect(await replay(policy, history)).toMatchObject({ replayed: 4, changed: 0, after: { ask: 2, block: 2 } });
  expect((await replay(policyOf([]), history)).changed).toBe(2);
});

test.each([
  [{}, "a rule needs a verdict (allow, ask or block), a cost, or both"],
  [{ cost: -1 }, "The cost of the rule a is not valid: the amount is negative"],
  [{ cost: "action.name" }, "it gives string, not a number"],
  [{ cost: "action.amount" }, "No such key: amount"],
  [{ cost: "$5" }, "The cost of the rule a is not valid"],
  [{ cost: 1, lifts: "force_push" }, "only a rule with a verdict can lift"],
])("a rule with %j is refused", (keys, message) => {
  expect(() => policyOf([{ id: "a", when: "true", ...keys }])).toThrow(message);
});
