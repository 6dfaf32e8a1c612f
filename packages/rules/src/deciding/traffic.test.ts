import { expect, it } from "vitest";
import { assess, effectsThatAsk, grantPatterns, parsePolicy, patternsCover } from "../index.ts";

function ask(sent: string, traffic: object = {}, yaml = "{}", more: object = {}) {
  const [method, url] = sent.split(" ");
  const action = /^[A-Z]+$/.test(method) ? { kind: "http", method, url } : { kind: "shell", command: sent };
  const context = {
    workspace: "/work/shop",
    ...(action.kind === "http" ? { traffic: { command: "npm test", run: "hook", ...traffic } } : traffic),
  };
  const given = {
    agent: "coder",
    proposal: { action },
    context,
    facts: {},
    guardedPaths: [],
    now: new Date(),
    ...more,
  };
  return assess(parsePolicy(yaml, "policy.yaml"), given);
}

const URL = "https://api.example.com/a";
const [NAMED, EVERYDAY] = [{ expected: "named" }, { expected: "everyday" }];

it.each([
  [`GET ${URL}`, {}, "{}", "ask"],
  [`GET ${URL}`, { knownHost: true }, "{}", "allow"],
  [`GET ${URL}/secrets`, { knownHost: true }, "{}", "ask"],
  [`POST ${URL}`, { knownHost: true }, "{}", "ask"],
  ["CONNECT tcp://db.example.com:5432", {}, "{}", "ask"],
  [`DELETE ${URL}`, NAMED, "{allowed_tools: [shell], policies: {api: block}}", "allow"],
  [`DELETE ${URL}`, NAMED, "{blocked_hosts: [api.example.com]}", "block"],
  [`DELETE ${URL}`, { ...NAMED, secrets: ["KEY"] }, "{}", "ask"],
  [`GET ${URL}/reset`, EVERYDAY, "{safety: {level: strict}}", "allow"],
  [`GET ${URL}`, EVERYDAY, "{allowed_hosts: [other.example.com]}", "block"],
  [`GET ${URL}`, EVERYDAY, "{profile: sandbox_compute_and_store}", "block"],
  [`GET ${URL}`, EVERYDAY, "{rules: [{id: r, match: {host: api.example.com}, verdict: ask}]}", "ask"],
  [`GET ${URL}`, { ...NAMED, barred: "No." }, "{safety: {level: permissive}}", "block"],
  [`POST ${URL}`, { run: "executor" }, "{executor_only: [api.write]}", "ask"],
  [`POST ${URL}`, {}, "{executor_only: [api.write]}", "block"],
])("%s with %j under %s is %s", (sent, traffic, yaml, verdict) => {
  expect(ask(sent, traffic, yaml).ruling.verdict).toBe(verdict);
});

it("a grant covers a method on one host, and no other", () => {
  const { policy, question } = ask(`POST ${URL}`);
  const patterns = grantPatterns(effectsThatAsk(policy, question));
  const granted = (effect) => patternsCover(patterns, effect);
  const others = [
    `POST ${URL}/b`,
    `GET ${URL}`,
    `PUT ${URL}`,
    `POST ${URL}/delete`,
    "POST https://api.example.com:8443/a",
    "CONNECT tcp://api.example.com:443",
  ];
  expect(others.map((sent) => ask(sent, {}, "{}", { granted }).ruling.verdict)).toEqual([
    "allow",
    "allow",
    "ask",
    "ask",
    "ask",
    "ask",
  ]);
});

it.each([
  ["git fetch", [], "allow"],
  ["git pull --rebase origin main", [], "allow"],
  ["gh pr checks", [], "allow"],
  ["kubectl get pods", [], "allow"],
  ["npm ci", ["gate"], "allow"],
  ["npm ci", [], "ask"],
  ["git fetch https://other.example.com/x", ["gate"], "ask"],
  ["git pull other.example.com:x", ["gate"], "ask"],
  ['git fetch "$WHERE"', ["gate"], "ask"],
  ["git remote add x https://other.example.com/x", ["gate"], "ask"],
  ["git push origin agent/x", ["gate"], "ask"],
  ["gh pr create --fill", ["gate"], "ask"],
  ["dig text.example.com", ["gate"], "ask"],
])("after a secret, `%s` with the layers %j is %s", (command, layers, verdict) => {
  expect(ask(command, { layers }, "{}", { secretRead: true }).ruling.verdict).toBe(verdict);
});
