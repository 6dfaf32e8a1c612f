import type { Starter } from "./starter.ts";

export const solo: Starter = {
  summary: "one developer with a coding agent, and no server",
  steps: (file) => [`holdpoint install claude-code --policy ${file}`],
  policy: `# One developer with a coding agent. This adds to the defaults, which docs/policy.md describes.
version: 1

safety:
  level: moderate # strict asks about every change

protect:
  branches: [release/*] # never pushed to, like main, master and production

rules:
  - id: ask-before-push
    match: { kind: git.push }
    verdict: ask
    message: A push puts the work where others can see it.

  - id: ask-before-ci-changes
    match: { kind: [filesystem.write, filesystem.delete], target: [.github/workflows/**, ./.gitlab-ci.yml] }
    verdict: ask
    message: CI runs with the repository's secrets.
`,
  cases: `# \`holdpoint policy test\` checks that the policy gives these verdicts.
- { command: npm test, expect: allow }
- { command: git commit -m "Fix the parser", expect: allow }
- { command: git reset --hard, expect: ask }
- { command: git push origin agent/work, expect: ask, rule: ask-before-push }
- { command: git push origin release/2, expect: block, rule: protected_branches }
- { command: touch .github/workflows/ci.yml, expect: ask, rule: ask-before-ci-changes }
- { command: touch .gitlab-ci.yml, expect: ask, rule: ask-before-ci-changes }
- { command: echo KEY=1 > .env, expect: block, rule: protected_files }
`,
};
