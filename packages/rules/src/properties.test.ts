import fc from "fast-check";
import { expect, test } from "vitest";
import { LEVELS, MODES, PROFILES, RISKS, stricter, VERDICTS } from "#protocol";
import { applyRule } from "./deciding/rule.ts";
import { candidateRules } from "./deciding/rule-index.ts";
import { situate } from "./deciding/situation.ts";
import { decide, parsePolicy } from "./index.ts";
import { targetOf } from "./match/target.ts";

const RUNS = { seed: 4, numRuns: 400 };
const KINDS = ["filesystem.read", "filesystem.delete", "git.push", "api.write", "shell.run"];
const oneOf = fc.constantFrom;
const some = (model) => fc.record(model, { requiredKeys: [], noNullPrototype: true });
const load = (settings) => parsePolicy(JSON.stringify(settings), "policy.json");

const effect = fc
  .tuple(
    fc.record({ kind: oneOf(...KINDS), risk: oneOf(...RISKS), why: oneOf("acts") }),
    oneOf(
      ...["/w/src/a.ts", "/w/src", "/w", "/w/s*/a.ts", "/w/**/*.pem", "/w/.env", "/w/SRC/k.pem", "/tree/src/a.ts"].map(
        (target) => ({ target, scope: "workspace", network: false }),
      ),
      ...["/etc/hosts", "/h/notes/a", "/"].map((target) => ({ target, scope: "host", network: false })),
      { target: "unknown", scope: "unknown", network: true },
      { target: "main", scope: "remote", network: true, program: "git" },
      { target: "https://a.example.com/x", scope: "remote", network: true, host: "a.example.com" },
    ),
    fc.subarray(["recursive", "production", "protected-branch"]),
  )
  .map(([what, where, traits]) => ({ ...what, ...where, traits }));

const match = fc.record({ kind: oneOf("*", "filesystem.*", ...KINDS) }).chain((kind) =>
  fc
    .subarray(
      Object.entries({
        target: oneOf("src/**", "src/*.ts", "*.pem", "**/src", "/etc", "~/notes", "ma*", "https://*.example.com", "*"),
        agent: oneOf("bot", "b*", "other"),
        group: oneOf("team"),
        host: oneOf("*.example.com", "other.org"),
        program: oneOf("git"),
        environment: oneOf("staging", "production"),
        platform: oneOf("cli", "slack"),
      }),
      { maxLength: 2 },
    )
    .chain((keys) => fc.record(Object.fromEntries(keys)))
    .map((more) => ({ ...kind, ...more })),
);

const rules = fc
  .array(
    fc.record({
      match,
      verdict: oneOf(...VERDICTS),
      lifts: fc.subarray(["protected_files", "allowed_hosts", "protected_branches"]),
    }),
    { maxLength: 8 },
  )
  .map((list) => list.map((rule, index) => ({ id: `r${index}`, ...rule })));

const restrictions = {
  mode: oneOf(...MODES),
  profile: oneOf(...PROFILES),
  permissions: some({ gitWrite: fc.boolean(), networkAccess: fc.boolean(), filesystemWrite: fc.boolean() }),
  allowed_hosts: fc.subarray(["*", "other.org"]),
};
const sparse = (model, most) =>
  fc.subarray(Object.entries(model), { maxLength: most }).chain((entries) => fc.record(Object.fromEntries(entries)));
const layer = sparse({ level: oneOf(...LEVELS), ...restrictions }, 2);

const settings = fc
  .tuple(
    rules,
    sparse(
      {
        ...restrictions,
        safety: fc.record({ level: oneOf(...LEVELS) }),
        environment: oneOf("staging", "production"),
        policies: fc.record({ filesystem: oneOf(...VERDICTS), api: oneOf(...VERDICTS) }),
        platforms: some({ slack: layer, cli: layer }),
        trust_domains: fc.record({ inner: layer }),
        agents: fc.record({ bot: layer }),
      },
      4,
    ),
  )
  .map(([list, more]) => ({ rules: list, groups: { team: { agents: ["bot"] } }, ...more }));

const question = fc.array(effect, { minLength: 1, maxLength: 2 }).map((effects) => ({
  agent: "bot",
  proposal: { action: { kind: "file", op: "read", path: "a" } },
  context: { workspace: "/w", home: "/h" },
  effects,
  now: new Date(0),
}));

test("the order of rules changes nothing in a decision", () => {
  const shuffled = settings.chain((one) =>
    fc.tuple(fc.constant(one), fc.shuffledSubarray(one.rules, { minLength: one.rules.length })),
  );
  fc.assert(
    fc.property(shuffled, question, ([one, reordered], asked) => {
      const [first, second] = [one, { ...one, rules: reordered }].map((each) => decide(load(each), asked));
      expect({ ...second, policy: "" }).toEqual({ ...first, policy: "" });
    }),
    RUNS,
  );
});

test("nothing in a proposal, and nothing remembered or measured, gives a more lenient verdict", () => {
  const claims = sparse(
    { platform: oneOf("cli", "slack", "telegram"), environment: oneOf("staging", "production", "sandbox") },
    2,
  );
  const fields = sparse(
    {
      approval_required: fc.boolean(),
      allowed_tools: fc.subarray(["*", "file", "shell"]),
      trust_domain: oneOf("inner", "constructor", "other"),
      policy_context: fc.oneof(
        layer,
        oneOf(...LEVELS, ...MODES, ...PROFILES),
        sparse({ environment: oneOf("staging", "production", "sandbox"), window: oneOf("other") }, 2),
      ),
      budget_limit: fc.nat(3),
      cost: fc.nat(3),
    },
    2,
  );
  const memory = sparse(
    { tightened: fc.boolean(), secretRead: fc.boolean(), measured: fc.array(effect, { maxLength: 1 }) },
    1,
  );
  fc.assert(
    fc.property(
      settings,
      fc.array(fc.tuple(question, claims, fields, memory), { minLength: 10, maxLength: 10 }),
      (one, tries) => {
        const policy = load(one);
        for (const [plain, claimed, narrowing, more] of tries) {
          const dressed = {
            ...plain,
            ...more,
            context: { ...plain.context, ...claimed },
            proposal: { ...plain.proposal, ...narrowing },
          };
          const { verdict } = decide(policy, dressed);
          expect(stricter(verdict, decide(policy, plain).verdict)).toBe(verdict);
        }
      },
    ),
    RUNS,
  );
});

test("a condition that fails never allows, even with a standing grant", () => {
  const failing = oneOf("action.arguments.absent == 1", "1 / (size(agent) - 3) > 0", "dyn(agent)", "effect.count > 1");
  fc.assert(
    fc.property(rules, failing, oneOf(...VERDICTS), question, (others, when, verdict, asked) => {
      const policy = load({ groups: { team: { agents: [] } }, rules: [...others, { id: "broken", when, verdict }] });
      expect(decide(policy, { ...asked, granted: () => true }).verdict).not.toBe("allow");
    }),
    RUNS,
  );
});

test("the index finds every rule that a full scan does", () => {
  fc.assert(
    fc.property(settings, fc.array(question, { minLength: 10, maxLength: 10 }), (one, questions) => {
      const policy = load(one);
      for (const asked of questions) {
        const [first] = asked.effects;
        const subject = {
          situation: situate(policy, asked),
          effect: first,
          target: () => targetOf(first, asked.context),
        };
        const { unfiled = [], shelves = new Map() } = policy.rules.get(first.kind) ?? {};
        const all = [...unfiled, ...[...shelves.values()].flatMap((shelf) => shelf.get("*"))];
        const applying = (list) => list.filter((rule) => applyRule(rule, subject)).map((rule) => rule.settings.id);
        expect(applying(candidateRules(policy.rules, subject))).toEqual(applying(all).sort());
      }
    }),
    RUNS,
  );
});
