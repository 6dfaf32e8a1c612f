import type { Starter } from "./starter.ts";

export const defaults: Starter = {
  summary: "the default policy, written out",
  steps: (file) => [`holdpoint up --policy ${file}`],
  policy: `# As written, this is the default policy. docs/policy.md describes every key.
version: 1

safety:
  level: moderate # strict asks about every change; permissive only records
  timeout_seconds: 30 minutes
  fallback: reject # what an unanswered request becomes

# allow, ask or block, by domain and verb
policies:
  shell: { install: ask, network: ask, sudo: block }

rules:
  # - id: keep-migrations
  #   match: { kind: filesystem.delete, target: migrations/** }
  #   verdict: block
  #   message: Applied migrations are history. Add a new one instead.

limits:
  # maxIterations: 500 # actions in one agent session
  # budgets:
  #   - { kind: infra.delete, max: 20, per: 1 hour }
`,
  cases: `# \`holdpoint policy test\` checks that the policy gives these verdicts.
- { command: npm test, expect: allow }
- { command: git reset --hard, expect: ask }
- { command: git push origin main, expect: block, rule: protected_branches }
`,
};
