// Knowing less never lets more through: whichever look-up fails, the verdict is no looser.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { classify } from "#effects";
import { stricter } from "#protocol";
import { classifierSettings, decide, parsePolicy } from "#rules";
import { gatherFacts } from "./index.ts";

const faults = vi.hoisted(() => {
  const state = { calls: 0, from: -1, count: 0, code: "", injected: 0 };
  const next = () => {
    const at = state.calls++;
    if (at < state.from || at >= state.from + state.count) return undefined;
    state.injected++;
    return Object.assign(new Error(`${state.code}: injected`), { code: state.code });
  };
  return { state, next };
});

vi.mock("node:fs/promises", async (original) => {
  const real = Object.entries(await original());
  const failing =
    (call) =>
    (...args) => {
      const error = faults.next();
      return error ? Promise.reject(error) : call(...args);
    };
  return Object.fromEntries(real.map(([name, value]) => [name, typeof value === "function" ? failing(value) : value]));
});

vi.mock("node:child_process", async (original) => {
  const real = await original();
  const execFile = (program, args, ...rest) =>
    faults.next() ? real.execFile("sh", ["-c", "kill -9 $$"], ...rest) : real.execFile(program, args, ...rest);
  return { ...real, execFile };
});

const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-knowing-less-")));
const context = { workspace: join(root, "app"), cwd: join(root, "app"), home: join(root, "home") };
afterAll(() => rmSync(root, { recursive: true }));

function write(files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
}

write({
  "home/.kube/config": "current-context: prod-eu\n",
  "home/.ssh/id_rsa": "key",
  "app/test.sh": "#!/bin/sh\ncurl -X DELETE https://api.example.com/a\n",
  "app/outer.sh": "#!/bin/sh\n./push.sh\n",
  "app/push.sh": "#!/bin/sh\ngit push origin main\n",
  "app/package.json": JSON.stringify({ scripts: { test: "./push.sh" } }),
  "app/Makefile": "widget:\n\tholdpoint resume\n",
  "app/dist/edited.js": "1",
  "app/infra/.terraform/environment": "production",
});
symlinkSync(join(root, "home/.ssh/id_rsa"), join(root, "app/notes.txt"));
symlinkSync(join(root, "home"), join(root, "app/build"));
for (const args of ["init -qb main", "add dist", "-c user.name=t -c user.email=t@example.com commit -qm start"])
  execFileSync("git", args.split(" "), { cwd: context.cwd });
write({ "app/dist/edited.js": "2" });

/** Each is judged more strictly with its facts than without them. */
const COMMANDS = [
  "./test.sh",
  "./outer.sh",
  "npm test",
  "make widget",
  "cat notes.txt",
  "touch build/a",
  "rm -rf dist",
  "git push",
  "kubectl scale deployment web --replicas 0",
  "terraform -chdir=infra apply",
];
const NO_LIVE_CHANGES = "rules: [{ id: live, match: { kind: infra.write, environment: production }, verdict: block }]";
const POLICIES = [
  NO_LIVE_CHANGES,
  "environment: sandbox",
  "safety: { level: permissive }",
  "safety: { fallback: allow }",
].map((text) => parsePolicy(text, "policy.yaml"));

async function verdictOn(command, policy, fault = { count: 0 }) {
  Object.assign(faults.state, { calls: 0 }, fault);
  const action = { kind: "shell", command };
  const settings = classifierSettings(policy);
  const facts = fault === "no facts" ? {} : await gatherFacts(action, context, settings, { env: {} });
  const effects = classify(action, context, facts, settings);
  return decide(policy, { agent: "a", proposal: { action }, context, effects, now: new Date() }).verdict;
}

test.each(COMMANDS)("facts tighten the verdict on %s", async (command) => {
  const [informed, blind] = [await verdictOn(command, POLICIES[0]), await verdictOn(command, POLICIES[0], "no facts")];
  expect(stricter(informed, blind)).not.toBe(blind);
});

test("making any look-up fail never loosens a verdict", async () => {
  const property = fc.asyncProperty(
    fc.shuffledSubarray([...COMMANDS, "ls", "kubectl get pods"], { minLength: 1, maxLength: 2 }),
    fc.constantFrom(...POLICIES),
    fc.nat(1000),
    fc.constantFrom(1, 1, 3, 1000),
    fc.constantFrom("EIO", "EMFILE", "ENOMEM", "ETIMEDOUT", "ESTALE"),
    async (commands, policy, at, count, code) => {
      const command = commands.join("; ");
      const sound = await verdictOn(command, policy);
      const from = at % Math.max(faults.state.calls, 1);
      const failed = await verdictOn(command, policy, { from, count, code });
      expect(stricter(sound, failed), command).toBe(failed);
    },
  );
  await fc.assert(property, { seed: 20_261_231, numRuns: 600 });
  expect(faults.state.injected).toBeGreaterThan(500);
});
