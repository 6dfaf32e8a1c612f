import type { Starter } from "./starter.ts";

export const onCall: Starter = {
  summary: "an agent that looks into incidents, and whose changes are previewed and approved",
  steps: (file) => [
    `KUBECONFIG=/etc/holdpoint/on-call/kubeconfig holdpoint up --policy ${file}`,
    "holdpoint people add NAME --group on-call",
    "holdpoint people add NAME --group leads",
    "holdpoint agents add oncall-1 --workspace FOLDER",
  ],
  policy: `# An on-call agent. It looks by itself, and its changes to clusters, databases and remotes are previewed and approved.
# Put your own database and files under \`execution\`. docs/policy.md describes every key.
version: 1

groups:
  responders:
    agents: [oncall-*]
    environment: production
    # Only the executor holds the credentials, previews a change and can undo it.
    executor_only: [infra.*, database.*, git.push]
    limits:
      budgets: # shared by the group. No approval passes one
        - { kind: infra.delete, max: 20, per: 1 hour }
        - { kind: [database.write, database.delete], max: 1000, per: 1 hour } # rows
    stop_on: { tamper: group }

rules:
  # What asks is previewed first: the approver sees each object, resource or row.
  - id: preview-changes
    match:
      group: responders
      kind: [infra.write, infra.delete, database.write, database.delete, database.schema, database.admin, git.push]
    verdict: ask
    message: A change to production needs a person.

# Whatever asks takes the first route that matches. Add people with: holdpoint people add NAME --group on-call
approvals:
  routes:
    - id: data-loss
      match: { agent: oncall-*, kind: [database.delete, database.schema, database.admin] }
      groups: [on-call, leads]
      quorum: 2
      remind_every: 5 minutes
    - id: on-call
      match: { agent: oncall-* }
      groups: [on-call]
      grants: false
      remind_every: 2 minutes
      escalation: [{ after: 10 minutes, groups: [leads] }]
      timeout: 30 minutes

execution:
  pass_env: [KUBECONFIG] # set it to the file of the secret \`cluster\`
  databases:
    app:
      url: postgres://oncall@db.example.invalid/app
      max_rows: 100
      mask: [email, phone] # columns that previews and results hide
  # The agent never sees these values, and no other agent may use them.
  secrets:
    cluster: { files: [/etc/holdpoint/on-call/kubeconfig], programs: [kubectl, helm], agents: [oncall-*] }
    database: { from_file: /etc/holdpoint/on-call/database-password, databases: [app], agents: [oncall-*] }
`,
  cases: `# \`holdpoint policy test\` checks that the policy gives these verdicts and routes.
- { agent: oncall-1, execute: true, command: kubectl -n shop logs deployment/web, expect: allow }
- { agent: oncall-1, execute: true, command: kubectl -n shop get secret db -o yaml, expect: ask, route: on-call }
- { agent: oncall-1, command: kubectl -n shop rollout restart deployment/web, expect: block, rule: executor_only }
- agent: oncall-1
  execute: true
  command: kubectl -n shop rollout restart deployment/web
  expect: ask
  rule: preview-changes
  route: on-call
- agent: oncall-1
  execute: true
  action: { kind: sql, database: app, statement: SELECT count(*) FROM jobs }
  expect: allow
- agent: oncall-1
  execute: true
  action: { kind: sql, database: app, statement: UPDATE jobs SET tries = 0 WHERE id = 7 }
  expect: ask
  route: on-call
- agent: oncall-1
  execute: true
  action: { kind: sql, database: app, statement: DELETE FROM jobs WHERE id = 7 }
  expect: ask
  route: data-loss
- { agent: oncall-1, execute: true, command: git push origin main, expect: block, rule: protected_branches }
`,
};
