import { describe, expect, test } from "vitest";
import { elevationRequestSchema, validate } from "#protocol";
import { approvedOn, assess, effectOfRequest, parsePolicy, requestTerms, termsOfElevation } from "../index.ts";

const SETTINGS = {
  rules: [
    { id: "freeze", match: { kind: "infra.write" }, verdict: "block" },
    { id: "careful", match: { kind: "infra.delete" }, verdict: "ask" },
    { id: "keep-db", match: { kind: "infra.delete", place: { namespace: "db" } }, verdict: "block" },
    { id: "broken", match: { kind: "api.write" }, when: "action.arguments.n > 1", verdict: "block" },
    { id: "fine", match: { kind: "git.read" }, verdict: "allow" },
  ],
  approvals: {
    routes: [
      { id: "payments", match: { place: { namespace: "payments" } }, groups: ["pay"] },
      { id: "production", match: { environment: "production" }, groups: ["sre"], quorum: 2, self_approval: true },
    ],
  },
};
const policyOf = (more) => parsePolicy(JSON.stringify({ ...SETTINGS, ...more }), "policy.json");
const policy = policyOf({});
const context = { workspace: "/w", cwd: "/w", home: "/home/dev" };
const now = new Date("2030-01-01T00:00:00Z");

function ask(request, { isOperator = true, given = policy } = {}) {
  const whole = { agent: "bot", place: { context: "prod" }, seconds: 600, reason: "Down", ...request };
  const terms = termsOfElevation(given, validate(elevationRequestSchema, whole, "elevation"), {
    name: "ana",
    isOperator,
  });
  const proposal = { action: { kind: "intent", text: "Elevation" } };
  const question = {
    agent: terms.agent,
    proposal,
    context: {},
    effects: [effectOfRequest(given, terms)],
    now,
    elevates: terms,
  };
  return {
    ...terms,
    id: "e",
    approvedOn: approvedOn(given, question, terms),
    flows: requestTerms(given, question).flows,
  };
}

function rule(command, elevations, { proposal, given = policy, ...more } = {}) {
  const action = { kind: "shell", command };
  const subject = { agent: "bot", proposal: { action, ...proposal }, context, facts: {}, guardedPaths: [] };
  return assess(given, { ...subject, now, elevations, ...more }).ruling;
}

/** The verdict, its rules, and the elevations that it records. */
function outcome(...given) {
  const { verdict, reasons, elevations = [] } = rule(...given);
  return [verdict, ...new Set(reasons.map(({ rule }) => rule)), ...elevations.map((id) => `under:${id}`)].join(" ");
}

const [SCALE, DELETE] = ["scale deployment web --replicas 3", "delete pod web"];
const prod = (rest) => `kubectl --context prod -n web ${rest}`;
const everything = ask({ rules: ["freeze", "careful"], routes: ["production", "default"] });
const LIFTED = "allow elevation under:e";

describe("what is lifted", () => {
  test.each([
    ["a rule that asks", { rules: ["careful"] }, DELETE, LIFTED],
    ["a route", { routes: ["production"] }, DELETE, LIFTED],
    ["a block, which leaves the rest of the policy", { rules: ["freeze"] }, SCALE, "ask safety.level under:e"],
    ["a block and the route behind it", { rules: ["freeze"], routes: ["production"] }, SCALE, LIFTED],
    ["a block and the level behind it", { rules: ["freeze", "safety.level"] }, SCALE, LIFTED],
    ["a route, which lifts no block", { routes: ["production"] }, SCALE, "block freeze"],
    ["another rule", { rules: ["freeze"] }, DELETE, "ask careful"],
    ["another route", { routes: ["default"] }, DELETE, "ask careful"],
  ])("%s", (_name, request, command, expected) => {
    expect(outcome(prod(command), [ask(request)])).toBe(expected);
  });

  test("a built-in rule, and a cell of the matrix", () => {
    const push = ask({ rules: ["protected_branches"], routes: ["default"], place: { repository: "git.test/a/b" } });
    expect(outcome("git push https://git.test/a/b main", [push])).toBe(LIFTED);
    expect(outcome("git push https://git.test/a/c main", [push])).toBe("block protected_branches");
    const given = policyOf({ rules: [], policies: { infra: { delete: "block" } } });
    const cell = ask({ rules: ["policies.infra.delete"], routes: ["production"] }, { given });
    expect(outcome(prod(DELETE), [cell], { given })).toBe(LIFTED);
  });

  test("two elevations add up, and both are recorded", () => {
    const both = [ask({ rules: ["freeze"] }), { ...ask({ routes: ["production"] }), id: "f" }];
    expect(outcome(prod(SCALE), both)).toBe(`${LIFTED} under:f`);
  });

  test("what would pass anyway is not put down to it", () => {
    expect(outcome(prod("get pods"), [everything])).toBe("allow safety.level");
  });
});

describe("an elevation changes nothing about", () => {
  test.each([
    ["another place", `kubectl --context prod-2 -n web ${DELETE}`],
    ["a place that is not known", `kubectl -n web ${DELETE}`],
    ["a place that is known only at run time", `kubectl --context prod$X -n web ${DELETE}`],
    ["the same name in other settings", `kubectl --kubeconfig other --context prod -n web ${DELETE}`],
    ["the same name on another server", `kubectl --server https://other.test --context prod -n web ${DELETE}`],
    ["the same name on another machine", `ssh box ${prod(DELETE)}`],
    ["what has no place", "rm -rf data"],
    ["what is not understood", prod("some-plugin")],
    ["a block that it does not name", `kubectl --context prod -n db ${DELETE}`],
    [
      "a route that it does not name",
      "kubectl --context prod -n payments delete pod web",
      ask({ routes: ["production"] }),
    ],
    [
      "a named namespace in an unknown context",
      `kubectl -n web ${DELETE}`,
      ask({ routes: ["default"], place: { namespace: "web" } }),
    ],
    [
      "a condition that fails",
      "curl -d x https://api.test/a",
      ask({ rules: ["broken"], routes: ["default"], place: { host: "api.test" } }),
    ],
  ])("%s", (_name, command, elevation = everything) => {
    const usual = rule(command, []);
    expect(usual.verdict).not.toBe("allow");
    expect(outcome(command, [elevation])).toBe(outcome(command, []));
  });

  test.each([
    ["one elsewhere", `kubectl --context staging -n web ${DELETE}`, "ask careful under:e"],
    ["one that cannot be parsed", 'ls "', "ask safety.level under:e"],
    ["one on this machine", "sudo id", "block policies.shell.sudo"],
    ["tampering", "holdpoint approve a", "block guard.tamper"],
  ])("an action's other effects: %s", (_name, other, expected) => {
    expect(outcome(`${prod(SCALE)} && ${other}`, [everything])).toBe(expected);
  });

  test.each([
    ["a request for a person", { proposal: { approval_required: true } }, "ask"],
    ["the proposal's own level", { proposal: { policy_context: "strict" } }, "ask"],
    ["its own level, where that is the usual one", { proposal: { policy_context: "moderate" } }, "ask"],
    ["its own mode", { proposal: { policy_context: "read_only" } }, "block"],
    ["its own tools", { proposal: { allowed_tools: ["file"] } }, "block"],
    ["its own budget", { proposal: { cost: 5, budget_limit: 1 } }, "block"],
    ["a tightening after an anomaly", { tightened: true }, "ask"],
    ["a stop", { halt: { rule: "stop", message: "Stopped.", next: "" } }, "block"],
  ])("%s", (_name, more, verdict) => {
    expect([SCALE, DELETE].map((command) => rule(prod(command), [everything], more).verdict)).toEqual([
      verdict,
      verdict,
    ]);
  });

  test("what such a block may cover", () => {
    const given = policyOf({ approvals: {} });
    const elevation = ask({ rules: ["careful"], routes: ["default"] }, { given });
    expect(outcome(`kubectl --context prod ${DELETE}`, [elevation], { given })).toBe("ask careful keep-db");
  });

  test("what a measurement finds outside its place", () => {
    const [effect] = rule(prod(SCALE), []).effects;
    const measuring = (place) => outcome(prod(SCALE), [everything], { measured: [{ ...effect, place }] });
    expect([effect.place, { context: "staging" }, undefined].map(measuring)).toEqual([
      LIFTED,
      "block freeze",
      "block freeze",
    ]);
  });

  test("a route that holds a local host because it holds cli", () => {
    const routes = [
      { id: "own", match: { agent: "codex" } },
      { id: "local", match: { agent: "cli" }, quorum: 2 },
    ];
    const more = { agent: "codex", given: policyOf({ approvals: { routes } }) };
    const lifting = (...names) => rule(prod(DELETE), [ask({ agent: "codex", routes: names }, more)], more).verdict;
    expect([lifting("own"), lifting("own", "local")]).toEqual(["ask", "allow"]);
  });
});

describe("who must approve", () => {
  const who = (request) => ask(request).flows.map(({ route, quorum, selfApproval }) => [route, quorum, selfApproval]);

  test.each([
    ["a route's own people", { routes: ["production"], place: { context: "lab" } }, [["production", 2, true]]],
    ["those whom a rule would ask", { rules: ["careful"] }, [["production", 2, true]]],
    ["the same for a block", { rules: ["freeze"] }, [["production", 2, true]]],
    [
      "any approver but the asker, with no route",
      { rules: ["freeze"], place: { context: "lab" } },
      [["default", 1, false]],
    ],
    [
      "every route in the place",
      { rules: ["careful"], place: { context: "prod", namespace: "payments" } },
      [
        ["payments", 1, false],
        ["production", 2, true],
      ],
    ],
  ])("%s", (_name, request, flows) => {
    expect(who(request)).toEqual(flows);
  });

  test("a route that was not asked keeps its say", () => {
    const { verdict, reasons } = rule(`kubectl --context prod -n payments ${DELETE}`, [ask({ rules: ["careful"] })]);
    expect([verdict, reasons.at(-1).message]).toEqual([
      "ask",
      expect.stringContaining("route payments did not approve"),
    ]);
  });

  test("it does so where the lifted block leaves nothing else to ask", () => {
    const lab = ask({ rules: ["freeze"], place: { context: "lab" } });
    const given = policyOf({
      rules: [...SETTINGS.rules, { id: "ok", match: { kind: "infra.write" }, verdict: "allow" }],
    });
    const scale = (namespace) => outcome(`kubectl --context lab -n ${namespace} ${SCALE}`, [lab], { given });
    expect([scale("web"), scale("payments")]).toEqual([LIFTED, "ask elevation under:e"]);
  });

  test("a policy that has become stricter is not lifted by the earlier yes", () => {
    const routes = [{ ...SETTINGS.approvals.routes[1], quorum: 3 }];
    expect(rule(prod(DELETE), [everything], { given: policyOf({ approvals: { routes } }) }).verdict).toBe("ask");
    const rules = [{ ...SETTINGS.rules[1], verdict: "block" }];
    expect(outcome(prod(DELETE), [everything], { given: policyOf({ rules }) })).toBe("block careful");
  });

  test("only an operator asks to lift a block", () => {
    expect(() => ask({ rules: ["freeze"] }, { isOperator: false })).toThrow("only an operator");
    expect(ask({ rules: ["careful"] }, { isOperator: false }).blocks).toEqual([]);
  });
});

test.each([
  [{ rules: ["freez"] }, 'Did you mean "freeze"?'],
  [{ routes: ["prodution"] }, 'no route prodution. Did you mean "production"?'],
  [{ rules: ["fine"] }, "neither asks nor blocks"],
  [{ rules: ["guard.tamper"] }, "No elevation lifts guard.tamper"],
  [{ rules: ["stop"] }, "No elevation lifts stop"],
  [{ rules: ["allowed_hosts"] }, "bounds the agent"],
  [{ rules: ["limits.budgets"] }, "bounds the agent"],
  [{ rules: [] }, "at least one rule or route"],
  [{ place: {} }, "name the place"],
  [{ place: undefined }, "place is missing"],
  [{ place: { context: "prod*" } }, "no pattern or list"],
  [{ place: { context: "unknown" } }, "no pattern or list"],
  [{ reason: "  " }, "give a reason"],
  [{ reason: undefined }, "reason is missing"],
  [{ seconds: 3601 }, "an hour at most"],
])("%j is refused", (request, message) => {
  expect(() => ask({ rules: ["freeze"], ...request })).toThrow(message);
});
