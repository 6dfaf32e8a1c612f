import { expect, test } from "vitest";
import { parsePolicy, runCase } from "../index.ts";

const context = { workspace: "/home/me/app", cwd: "/home/me/app", home: "/home/me" };

test.each([
  ["cat /srv/data/a.csv", "list this one in workspace.folders."],
  ["touch /srv/data/a.csv", "list this one in workspace.folders."],
  ["cat ~/.npmrc", "do this for you."],
  ["cat ~/.ssh/id_ed25519", "do this for you."],
  ["cat /home/other/.aws/credentials", "do this for you."],
])("%s is blocked, with the advice to have a person %s", (command, advice) => {
  const proposal = { action: { kind: "shell", command }, context } as const;
  const { ruling } = runCase(parsePolicy("{}", "p.yaml"), { agent: "cli", proposal, expect: "block" }, new Date());
  expect(ruling).toMatchObject({ verdict: "block", next: expect.stringContaining(advice) });
});
