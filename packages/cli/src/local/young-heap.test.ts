import { expect, test, vi } from "vitest";
import { fitYoungHeapsToDecisions, restartWithSmallYoungHeap } from "./young-heap.ts";

function restartsOf(more: object): string[][] {
  const execve = vi.fn();
  const given = { execPath: "/bin/node", execArgv: [], argv: ["/bin/node", "/holdpoint.js", "up"], env: {}, execve };
  restartWithSmallYoungHeap({ ...given, ...more });
  return execve.mock.calls.map(([, args]) => args);
}

test("a restart keeps every option and argument, and happens once", () => {
  const [args = []] = restartsOf({ execArgv: ["--inspect"] });
  expect(args).toEqual(["/bin/node", "--max-semi-space-size=16", "--inspect", "/holdpoint.js", "up"]);
  expect(restartsOf({ execArgv: args.slice(1, 3) })).toEqual([]);
});

test.each([
  ["the operator's own limit", { env: { NODE_OPTIONS: "--max_semi_space_size=64" } }],
  ["a process manager's channel", { channel: {} }],
])("there is no restart that would lose %s", (_what, more) => {
  expect(restartsOf(more)).toEqual([]);
});

test.each([
  [[], true],
  [["--max-semi-space-size=16"], true],
  [["--max-semi-space-size=8"], false],
])("later threads get more room, unless the operator chose a size: %j", (execArgv, isWidened) => {
  const flags = [];
  fitYoungHeapsToDecisions({ execArgv, env: {} }, (flag) => flags.push(flag));
  expect(flags.includes("--max-semi-space-size=32")).toBe(isWidened);
});
