import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { Command } from "commander";
import { HoldpointError } from "#protocol";
import { policyJsonSchema } from "#rules";
import { colours, inline, print } from "../../output.ts";

const STARTER_POLICY = `# As written, this is the default policy. docs/policy.md describes every key.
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
`;

const STARTER_CASES = `# \`holdpoint policy test\` checks that the policy gives these verdicts.
- { command: npm test, expect: allow }
- { command: git reset --hard, expect: ask }
- { command: git push origin main, expect: block, rule: protected_branches }
`;

export async function init(file: string, command: Command): Promise<void> {
  if (!/\.ya?ml$/.test(file)) throw new HoldpointError("invalid_request", "Name a YAML file, such as holdpoint.yaml.");
  const stem = file.replace(/\.ya?ml$/, "");
  const written = { policy: file, cases: `${stem}.cases.yaml`, schema: `${stem}.schema.json` };
  const taken = [written.policy, written.cases].find((path) => existsSync(path));
  if (taken)
    throw new HoldpointError("conflict", `${taken} exists, and nothing was written. Move it, or name another file.`);
  await mkdir(dirname(file), { recursive: true });
  const modeline = `# yaml-language-server: $schema=./${encodeURIComponent(basename(written.schema))}\n`;
  await writeFile(written.policy, modeline + STARTER_POLICY, { flag: "wx" });
  await writeFile(written.cases, STARTER_CASES, { flag: "wx" });
  await writeFile(written.schema, `${JSON.stringify(policyJsonSchema())}\n`);
  print(command, written, () =>
    [
      `${colours.green("Wrote")} ${inline(Object.values(written).join(", "))}`,
      `  Test it:  holdpoint policy test ${inline(file)}`,
      `  Use it:   holdpoint up --policy ${inline(file)}`,
    ].join("\n"),
  );
}
