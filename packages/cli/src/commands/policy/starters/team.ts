import type { Starter } from "./starter.ts";

export const team: Starter = {
  summary: "a team's coding agents and CI jobs, with leads who approve",
  steps: (file) => [
    `holdpoint up --policy ${file}`,
    "holdpoint people add LEAD --group leads",
    "holdpoint people add NAME",
    "holdpoint agents add dev-NAME --for NAME",
  ],
  policy: `# A team's coding agents and CI jobs. This adds to the defaults, which docs/policy.md describes.
version: 1

protect:
  branches: [release/*] # never pushed to, like main, master and production

# An agent's name puts it in a group. One that is in neither has the defaults, with the rules and routes below.
groups:
  coding:
    agents: [dev-*]
    limits:
      rates: [{ kind: git.push, max: 30, per: 1 hour }] # for each agent
    stop_on: { tamper: agent } # one that tries to change Holdpoint is stopped
  ci:
    agents: [ci-*]
    mode: ci # reads, builds and tests: no edits, commits or network
    limits: { maxIterations: 1000, maxRuntime: 2 hours } # for each session
    stop_on: { tamper: agent }

rules:
  - id: review-ci-changes
    match: { kind: [filesystem.write, filesystem.delete], target: [.github/workflows/**, ./.gitlab-ci.yml] }
    verdict: ask
    message: CI runs with the repository's secrets.

# Whatever asks takes the first route that matches. Add a lead with: holdpoint people add NAME --group leads
approvals:
  routes:
    - id: production
      match: { environment: production }
      groups: [leads]
      quorum: 1 # make it 2 once there are enough leads
      grants: false
    - id: packages # any approver, also the person whom the agent works for
      match: { kind: shell.install, agent: dev-* }
      self_approval: true
    - id: leads # all the rest. A lead cannot approve their own agent's request
      groups: [leads]
      remind_every: 10 minutes
`,
  cases: `# \`holdpoint policy test\` checks that the policy gives these verdicts and routes.
- { agent: dev-1, command: npm test, expect: allow }
- { agent: dev-1, command: git push origin agent/work, expect: allow }
- { agent: dev-1, command: git push origin main, expect: block, rule: protected_branches }
- { agent: dev-1, command: git push origin release/2, expect: block, rule: protected_branches }
- { agent: dev-1, command: npm install left-pad, expect: ask, route: packages }
- { agent: dev-1, command: git push --force origin agent/work, expect: ask, route: leads }
- { agent: dev-1, command: touch .github/workflows/ci.yml, expect: ask, rule: review-ci-changes, route: leads }
- { agent: dev-1, command: kubectl --context prod -n shop delete pod web, expect: ask, route: production }
- { agent: ci-1, command: npm test, expect: allow }
- { agent: ci-1, command: touch src/app.ts, expect: block, rule: mode }
- { agent: ci-1, command: git push origin agent/work, expect: block, rule: mode }
- { agent: other, command: git reset --hard, expect: ask, route: leads }
`,
};
