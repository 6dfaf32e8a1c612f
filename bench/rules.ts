// Times `decide` alone on everyday commands, by the number of rules in the policy.
import { classify, defaultClassifierSettings } from "#effects";
import { decide, type Policy, parsePolicy, type Question } from "#rules";

const COMMANDS = [
  "git status && git diff --stat",
  "cat src/server/routes.ts | head -50",
  "grep -rn TODO src/server",
  "npm test 2>&1 | tail -20",
  "echo done > notes/today.md",
  "rm -rf dist",
  "git add -A && git commit -m wip && git push origin agent/work",
  "kubectl get pods -n shop",
  "curl https://api3.example.com/v1/orders",
  "rm services/service0/old.ts",
];
const ROUNDS = 21;
const PASSES = 300;

function ruleAt(index: number): object {
  const shapes = [
    { match: { kind: "filesystem.*", target: `services/service${index}/**` } },
    { match: { kind: "filesystem.write", target: `*.format${index}` } },
    { match: { kind: "*", program: `tool${index}` } },
    { match: { kind: "api.*", host: `api${index}.example.com` } },
    { match: { kind: "*", agent: `agent${index}` }, when: 'effect.risk != "safe"' },
  ];
  return { id: `rule-${index}`, verdict: "block", ...shapes[index % shapes.length] };
}

const context = { workspace: "/work/shop", cwd: "/work/shop", home: "/home/agent", branch: "agent/work" };
const questions = COMMANDS.map((command): Question => {
  const action = { kind: "shell", command } as const;
  const effects = classify(action, context, {}, defaultClassifierSettings);
  return { agent: "builder", proposal: { action }, context, effects, now: new Date() };
});
const effectCount = questions.reduce((sum, { effects }) => sum + effects.length, 0);

function microsecondsPerEffect(policy: Policy): number {
  const start = performance.now();
  for (let pass = 0; pass < PASSES; pass++) for (const question of questions) decide(policy, question);
  return ((performance.now() - start) * 1000) / (PASSES * effectCount);
}

const runs = [0, 10, 1000].map((count) => {
  const rules = Array.from({ length: count }, (_, index) => ruleAt(index));
  return { count, policy: parsePolicy(JSON.stringify({ rules }), "bench.json"), times: [] as number[] };
});
// The policies take turns, so that other load on the machine falls on each alike.
for (let round = 0; round < ROUNDS; round++) for (const run of runs) run.times.push(microsecondsPerEffect(run.policy));
for (const { count, times } of runs) {
  console.log(`${count} rules: ${times.sort((a, b) => a - b)[ROUNDS >> 1]?.toFixed(1)} µs per effect (median)`);
}
