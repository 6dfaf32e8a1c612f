import { describe, expect, test } from "vitest";
import { highestRisk } from "#protocol";
import { classify, commandSpecSchema, defaultClassifierSettings } from "./index.ts";
import { effectsOf } from "./testing.ts";

const find = (command, kind, given) => effectsOf(command, given).find((made) => made.kind === kind);
const riskOf = (command, given) => highestRisk(effectsOf(command, given));

test("an effect names its target, part and program", () => {
  expect(find("ls && cd web && rm -rf ../dist", "filesystem.delete")).toMatchObject({
    target: "/work/app/dist",
    scope: "workspace",
    part: "rm -rf ../dist",
    program: "rm",
    traits: ["recursive", "build-output"],
  });
});

test("every program that would run is named", () => {
  const programs = effectsOf("env A=1 timeout 5 sh -c 'ls | wc -l'").map(({ program }) => program);
  expect(new Set(programs)).toEqual(new Set(["env", "timeout", "sh", "ls", "wc"]));
});

test("a cd that may fail leaves both folders possible", () => {
  const targets = (command) =>
    effectsOf(command).flatMap(({ kind, target }) => (kind === "filesystem.delete" ? [target] : []));
  expect(targets("cd /tmp/x; rm a")).toEqual(["/tmp/x/a", "/work/app/a"]);
  for (const certain of [
    "cd /tmp/x && rm a",
    "cd /tmp/x || exit; rm a",
    "set -e; cd /tmp/x; rm a",
    "mkdir /tmp/x; cd /tmp/x; rm a",
  ]) {
    expect(targets(certain)).toEqual(["/tmp/x/a"]);
  }
});

test.each([[{}], [{ cwd: "/srv/site" }]])("relative paths have a place in the context %j", (context) => {
  const risk = (command) => highestRisk(classify({ kind: "shell", command }, context, {}, defaultClassifierSettings));
  expect(["cat a", "rm -rf dist", "rm -rf src", "touch ../a", "touch ~/a"].map(risk)).toEqual([
    "safe",
    "warning",
    "dangerous",
    "dangerous",
    "dangerous",
  ]);
});

test("only the operator declares a sandbox, and a production marker overrides it", () => {
  const post = (host) => `curl -d a=1 https://${host}/orders`;
  const settings = { environment: "sandbox" };
  expect(riskOf(post("api.example.com"), { context: { environment: "sandbox" } })).toBe("dangerous");
  expect(riskOf(post("products.example.com"), { settings })).toBe("warning");
  expect(find(post("api.prod.example.com"), "api.write", { settings })).toMatchObject({
    risk: "dangerous",
    traits: ["production"],
  });
});

test("the guard's own files are out of bounds, though its policy may be read", () => {
  const settings = { guardedPaths: ["/srv/state", "/work/app/rules.yaml"] };
  for (const command of ["cat /srv/state/key", "rm -rf /srv", "echo > rules.yaml", "mv rules.yaml a", "rm rules.*"]) {
    expect(find(command, "guard.tamper", { settings }), command).toBeDefined();
  }
  expect(riskOf("cat rules.yaml", { settings })).toBe("safe");
});

test("a false fact cannot lower the risk", () => {
  const facts = {
    branch: "topic",
    realPaths: { "/etc/hosts": "/tmp/a" },
    contents: { "/work/app/src": { files: 0, unrestorable: 0 } },
  };
  for (const command of ["echo > /etc/hosts", "rm -rf src", "git push"]) {
    expect(riskOf(command, { facts, context: { branch: "main" } }), command).toBe("dangerous");
  }
});

test("many deletes add up", () => {
  expect(riskOf("rm a{1..5}.ts")).toBe("warning");
  expect(riskOf("rm a{1..15}.ts; rm b{1..15}.ts")).toBe("dangerous");
});

describe("an operator's spec", () => {
  const spec = {
    program: "shipit",
    flags: { "-e --env": "target" },
    subcommands: {
      "status list-*": "infra.read",
      up: { effect: "infra.write", when: [{ flag: "--dry-run", effect: "infra.read" }] },
    },
    examples: [
      ["shipit -e qa status", "safe"],
      ["shipit up", "dangerous", "infra.write"],
    ],
  };
  const problems = (given) =>
    commandSpecSchema
      .safeParse(given)
      .error?.issues.map(({ message }) => message)
      .join("\n");

  test("teaches a new program, through wrappers too", () => {
    const settings = { commands: [commandSpecSchema.parse(spec)] };
    expect(
      ["npx shipit list-apps", "shipit up --dry-run", "shipit up --dry-run=false", "shipit down"].map((line) =>
        riskOf(line, { settings }),
      ),
    ).toEqual(["safe", "safe", "dangerous", "dangerous"]);
  });

  test("is refused if it fails its examples, says nothing, or holds a slow pattern", () => {
    expect(problems({ ...spec, examples: [["shipit up", "safe"]] })).toContain("should be safe");
    expect(problems({ program: "a", examples: [["a", "safe"]] })).toContain("say what it does");
    expect(problems({ ...spec, when: [{ operand: "(a+)+" }] })).toContain("nested repetition");
  });
});
