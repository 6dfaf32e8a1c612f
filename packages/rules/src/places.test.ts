import { expect, test } from "vitest";
import { grantPatterns, parsePolicy, patternsCover, requestTerms, runCase } from "./index.ts";

const proposalOf = (command) => ({ action: { kind: "shell", command } });
const policyOf = (text) => parsePolicy(`environment: sandbox\n${text}`, "p.yaml");
const rulingOn = (policy, command) =>
  runCase(policy, { agent: "cli", proposal: proposalOf(command), expect: "allow" }, new Date()).ruling;
const scale = (flags) => `kubectl ${flags} scale deployment web --replicas 2`;

test.each([
  ['match: { target: "*payments*" }', "--context a -n payments", "block"],
  ['match: { target: "*payments*" }', "--context a -n dev", "allow"],
  ['match: { target: "*payments*" }', '--context a -n "$NS"', "ask"],
  ['match: { place: "pay*" }', "--context a -n payments", "block"],
  ["match: { place: { context: eu, namespace: payments } }", "--context eu -n payments", "block"],
  ["match: { place: { context: eu, namespace: payments } }", "--context us -n payments", "allow"],
  ["match: { place: { context: eu, namespace: payments } }", "-n payments", "ask"],
  ["match: { place: { namespace: payments } }", "--context a -A", "block"],
  [`when: 'effect.place.namespace == "payments"'`, "--context a -n payments", "block"],
  [`when: 'effect.place.namespace == "payments"'`, "--context a -n dev", "allow"],
])("a rule that blocks with %s, on %s, gives %s", (rule, flags, verdict) => {
  expect(rulingOn(policyOf(`rules: [{ id: a, ${rule}, verdict: block }]`), scale(flags)).verdict).toBe(verdict);
});

test.each([
  ["place: { namespace: dev }", "-n dev", "allow"],
  ["place: { namespace: dev }", '-n "$NS"', "ask"],
  ["place: { namespace: dev }", "-A", "ask"],
  ['target: "*dev*"', "-n dev", "ask"],
])("a rule that allows with %s, on %s, gives %s", (match, flags, verdict) => {
  const policy = policyOf(`rules: [{ id: a, match: { kind: infra.delete, ${match} }, verdict: allow }]`);
  expect(rulingOn(policy, `kubectl --context a ${flags} delete pod web`).verdict).toBe(verdict);
});

test.each([
  ["-n payments", ["money"]],
  ["-n dev", ["default"]],
  ['-n "$NS"', ["money", "default"]],
])("a request with %s takes the routes %j", (flags, routes) => {
  const policy = policyOf("approvals: { routes: [{ id: money, match: { place: { namespace: payments } } }] }");
  const command = `kubectl --context a ${flags} delete pod web`;
  const { effects } = rulingOn(policy, command);
  const { flows } = requestTerms(policy, {
    agent: "a",
    proposal: proposalOf(command),
    context: {},
    effects,
    now: new Date(),
  });
  expect(flows.map(({ route }) => route)).toEqual(routes);
});

test("a stored grant that has no place covers no effect that has one", () => {
  const [effect] = rulingOn(policyOf(""), "kubectl --context a -n dev delete pod web").effects;
  const [{ place: _place, ...stored }] = grantPatterns([effect]);
  expect([patternsCover(grantPatterns([effect]), effect), patternsCover([stored], effect)]).toEqual([true, false]);
});
