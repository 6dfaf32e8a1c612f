import { expect, test } from "vitest";
import { proposalSchema } from "#protocol";
import { parsePolicy, runCase } from "./index.ts";

const policy = parsePolicy(
  `
environment: sandbox
windows:
  office: { time_zone: UTC, hours: 09:00-17:00 }
rules:
  - { id: staging-installs, match: { kind: shell.install, environment: staging }, verdict: allow }
  - { id: staging-commits, match: { kind: git.write, environment: staging }, verdict: block }
  - { id: office-resets, match: { kind: git.discard, during: office }, verdict: allow }
`,
  "policy.yaml",
);
const [DAY, NIGHT] = ["2030-07-01T10:00:00Z", "2030-07-01T20:00:00Z"];
const SCALE = "kubectl scale deployment web --replicas 2";

function rulingOn(command, fields, now = DAY) {
  const proposal = proposalSchema.parse({ action: { kind: "shell", command }, ...fields });
  return runCase(policy, { agent: "cli", proposal, expect: "allow" }, new Date(now)).ruling;
}

test("an environment brings its rules that restrict, and none that allow", () => {
  const staging = { policy_context: { environment: "Staging" } };
  expect(rulingOn("git commit -m x", {}).verdict).toBe("allow");
  expect(rulingOn("git commit -m x", staging)).toMatchObject({
    verdict: "block",
    reasons: [{ rule: "staging-commits" }],
  });
  expect(rulingOn("apt-get install jq", staging).verdict).toBe("ask");
});

test("production ends a sandbox's freedom, and leaves local work alone", () => {
  const production = { policy_context: { environment: "production" } };
  expect(rulingOn(SCALE, {}).verdict).toBe("allow");
  expect(rulingOn(SCALE, production)).toEqual(rulingOn(SCALE, { context: { environment: "production" } }));
  expect(rulingOn(SCALE, production)).toMatchObject({ verdict: "ask", risk: "dangerous" });
  expect(rulingOn("touch a", production).verdict).toBe("allow");
});

test("where the context names another environment, both count", () => {
  const claims = (own, narrowed) => ({ context: { environment: own }, policy_context: { environment: narrowed } });
  for (const both of [claims("staging", "production"), claims("production", "staging")]) {
    expect(rulingOn(SCALE, both).verdict).toBe("ask");
    expect(rulingOn("git commit -m x", both).verdict).toBe("block");
  }
});

test.each([["office"], [{ window: "office" }]])(
  "%j is read-only outside the window, and does not open it",
  (policy_context) => {
    expect(rulingOn("touch a", { policy_context }).verdict).toBe("allow");
    expect(rulingOn("ls", { policy_context }, NIGHT).verdict).toBe("allow");
    for (const command of ["touch a", "git reset --hard"]) {
      expect(rulingOn(command, { policy_context }, NIGHT)).toMatchObject({
        verdict: "block",
        next: "Propose it again during office.",
      });
    }
  },
);

test("a window that the policy lacks is read-only", () => {
  expect(rulingOn("touch a", { policy_context: { window: "ofice" } }).reasons[0].message).toContain(
    "unknown policy_context ofice",
  );
});
