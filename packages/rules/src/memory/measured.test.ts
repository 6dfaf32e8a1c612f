import { expect, test } from "vitest";
import { chargesFor, decide, parsePolicy, surplusCharges } from "../index.ts";

const effect = (kind, target, more = {}) => ({ kind, target, scope: "workspace", risk: "warning", why: "x", ...more });
const deleted = (folder, files) =>
  Array.from({ length: files }, (_, n) => effect("filesystem.delete", `/w/${folder}/${n}`, { count: 1 }));
const script = effect("shell.run", "node");
const question = (effects, measured, cost?) => ({
  agent: "bot",
  proposal: { action: { kind: "shell", command: "node x.js" }, cost },
  context: { workspace: "/w", cwd: "/w" },
  now: new Date(0),
  effects,
  measured,
});

test.each([
  ["what was only measured", "kind: filesystem.delete, max: 9", [script], deleted("a", 7), 7, 7],
  ["a prediction that was low", "kind: filesystem.delete, max: 9", deleted("a", 2), deleted("a", 7), 7, 5],
  ["a prediction that was high", "kind: filesystem.delete, max: 9", deleted("a", 7), deleted("a", 2), 7, 0],
  [
    "each kind by itself",
    "kind: [infra.delete, filesystem.delete], max: 9",
    [effect("infra.delete", "pod")],
    deleted("a", 3),
    4,
    3,
  ],
  [
    "files on another machine beside local ones",
    "kind: filesystem.delete, max: 9",
    [effect("filesystem.delete", "/x", { traits: ["elsewhere"] })],
    deleted("a", 3),
    4,
    3,
  ],
  [
    "neither build output nor a renamed file's old name",
    "kind: filesystem.write, max: 9",
    [script],
    [
      effect("filesystem.write", "/w/dist", { count: 80, traits: ["build-output"] }),
      effect("filesystem.write", "/w/new", { count: 1 }),
      effect("filesystem.write", "/w/old", { count: 0 }),
    ],
    1,
    1,
  ],
  ["an action once", "max: 9", [script], deleted("a", 7), 1, 0],
  [
    "the cost, for a kind that was only measured",
    "kind: filesystem.delete, maxCost: 9",
    [script],
    deleted("a", 7),
    2e6,
    2e6,
  ],
])("a budget counts %s", (_name, allowance, effects, measured, whole, surplus) => {
  const policy = parsePolicy(`limits: { budgets: [{ ${allowance}, per: 1h }] }`, "p.yaml");
  const amountBy = (charges) =>
    charges(policy, question(effects, measured, 2)).find(({ account }) => account[0] === "budgets")?.meters[0].amount ??
    0;
  expect([amountBy(chargesFor), amountBy(surplusCharges)]).toEqual([whole, surplus]);
});

test("a condition sees the total of the measured effects that its rule matches", () => {
  const rule =
    "{ id: few, match: { kind: filesystem.delete, target: src/** }, when: effect.count > 5, verdict: block }";
  const policy = parsePolicy(`rules: [${rule}]`, "p.yaml");
  const verdictFor = (inSource) =>
    decide(policy, question([script], [...deleted("src", inSource), ...deleted("notes", 9)])).verdict;
  expect([verdictFor(5), verdictFor(6)]).toEqual(["allow", "block"]);
});
