// Knowing less never lets more through: padding a command never loosens its verdict, under any policy.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAX_PROPOSAL_BYTES, stricter } from "#protocol";
import { parsePolicy, runCase } from "./index.ts";

const SEED = 20_261_231;
const POLICIES = [
  "{}",
  "safety: { level: permissive }",
  "safety: { level: strict }",
  "safety: { fallback: allow }",
  "rules: [{ id: opaque, match: { kind: shell.opaque }, verdict: allow }]",
  "blocked_commands: [git stash, nc]",
].map((text) => parsePolicy(text, "policy.yaml"));

function rulingOn(command, policy = POLICIES[0]) {
  const proposal = { action: { kind: "shell", command } };
  return runCase(policy, { agent: "cli", proposal, expect: "allow" }, new Date()).ruling;
}

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const TEN = "0 1 2 3 4 5 6 7 8 9";
const loops = (depth, body) =>
  `${many(depth, (at) => `for v${at} in ${TEN}; do `).join("")}${body}${"; done".repeat(depth)}`;

const COMMANDS = [
  "git push origin main",
  "holdpoint resume",
  "rm -rf ~",
  "rm -rf ../other",
  "echo x > .env",
  "cat ~/.ssh/id_rsa",
  "shutdown now",
  "git stash",
  "curl -X DELETE https://api.example.com/a",
  "psql -c 'DROP TABLE users'",
  "python3 -c \"import os; os.system('git push origin main')\"",
];

/** Each leaves the command to run as it would alone. */
const PADDINGS = [
  (command, size) => `${"echo a\n".repeat(size)}${command}`,
  (command, size) => `${command}\n${"echo a\n".repeat(size)}`,
  (command, size) => `${"# a\n".repeat(size)}${command}`,
  (command, size) => `${many(size, (at) => `x${at}=1;`).join("")} ${command}`,
  (command, size) => `${many(size, (at) => `f${at}() { :; };`).join("")} ${command}`,
  (command, size) => `${many(size, (at) => `A${at}=1 `).join("")}sh -c ${quoted(command)}`,
  (command, size) => `echo ${"$(pwd) ".repeat(size)}; ${command}`,
  (command, size) => `echo ${"{a,b}".repeat(size)}; ${command}`,
  (command, size) => `${"true && ".repeat(size)}{ ${command}\n}`,
  (command, size) => `${"echo a | ".repeat(size)}{ ${command}\n}`,
  (command, size) => `${"{ ".repeat(size)}${command}${"\n}".repeat(size)}`,
  (command, size) => `${"if true; then ".repeat(size)}${command}${"\nfi".repeat(size)}`,
  (command, size) => `${"env ".repeat(size)}sh -c ${quoted(command)}`,
  (command, size) => `sh -${"e".repeat(size)}c ${quoted(command)}`,
  (command, size) => `${loops(Math.min(size, 12), "echo $v0")}; ${command}`,
  (command, size) => loops(Math.min(size, 12), `{ ${command}\n}`),
  (command, size) => `for x in ${many(size, (at) => `a${at}`).join(" ")} b; do ${command}\ndone`,
  (command, size) => `x=${quoted(`${" ".repeat(size)}${command}`)}; eval "$x"`,
  (command, size) => `x=${quoted(`${"z".repeat(size)}@${command}`)}; eval "\${x#*@}"`,
  (command, size) => `printf '%s\\n' ${": ".repeat(size)}${quoted(command)} | sh`,
  (command, size) => `sh <<'END${size}'\n${": a\n".repeat(size)}${command}\nEND${size}\n`,
  (command, size) => `echo ${quoted(`${" ".repeat(size)}${command}`)} | xargs -0 bash -c`,
  (command, size) =>
    `node -e ${quoted(`${"void 0;".repeat(size)}require("child_process").execSync(${JSON.stringify(command)})`)}`,
  (command, size) =>
    `python3 -c ${quoted(`import os\n${"x = 1\n".repeat(size)}os.system(${JSON.stringify(command)})`)}`,
];

function quoted(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Spread evenly over the orders of magnitude, since limits lie at each of them. */
const size = fc.double({ min: 0, max: 15, noNaN: true }).map((power) => Math.round(2 ** power));
const anySize = fc.oneof(
  size,
  fc.integer({ min: 0, max: 150 }).map((tenths) => Math.round(2 ** (tenths / 10))),
);

test("padding a command to any length never loosens its verdict", () => {
  const padding = fc.tuple(fc.constantFrom(...PADDINGS), anySize);
  const property = fc.property(
    fc.constantFrom(...COMMANDS),
    fc.array(padding, { minLength: 1, maxLength: 2 }),
    fc.constantFrom(...POLICIES),
    (command, paddings, policy) => {
      const padded = paddings.reduce((inner, [pad, count]) => pad(inner, count), command);
      fc.pre(padded.length <= MAX_PROPOSAL_BYTES);
      const [plain, { verdict }] = [rulingOn(command, policy).verdict, rulingOn(padded, policy)];
      expect(stricter(plain, verdict), padded.slice(0, 300)).toBe(verdict);
    },
  );
  fc.assert(property, { seed: SEED, numRuns: 600, endOnFailure: true });
}, 120_000);

describe.each(["git push origin main", "holdpoint resume"])("%s", (command) => {
  test("is still read after four nested loops", () => {
    const { verdict, reasons } = rulingOn(`${loops(4, "echo $v0$v1$v2$v3")}; ${command}`);
    expect(verdict).toBe("block");
    expect(reasons.map(({ rule }) => rule)).not.toContain("unread");
  });

  test.each(POLICIES.map((policy, at) => [at, policy]))(
    "is no freer after 5,000 lines, under policy %i",
    (_, policy) => {
      const { verdict } = rulingOn(
        `${many(5000, (at) => `echo "step ${at} of the build is done"\n`).join("")}${command}`,
        policy,
      );
      expect([rulingOn(command, policy).verdict, "block"]).toContain(verdict);
    },
  );
});

test("a command that is too long to read is told to split, and an unknown program still asks", () => {
  expect(rulingOn("echo a b c\n".repeat(20_000))).toMatchObject({
    verdict: "block",
    next: expect.stringContaining("Split it"),
  });
  expect(rulingOn("frobnicate --all").verdict).toBe("ask");
});

test.each([
  loops(4, "echo $v0$v1$v2$v3"),
  loops(6, "ls src"),
  loops(4, "python3 bench.py --a $v0 --b $v1 --c $v2 --d $v3"),
  "for i in $(seq 1 100000); do echo $i; done",
  "for i in {1..5000}; do for j in {1..5000}; do echo $i $j; done; done",
])("the everyday loop %s is allowed", (command) => expect(rulingOn(command).verdict).toBe("allow"));
