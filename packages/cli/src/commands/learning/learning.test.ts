import { describe, expect, test } from "vitest";
import { decide, defaultPolicy, parsePolicy, questionOf, replay } from "#rules";
import { parseMoment } from "../audit/ask.ts";
import { renderSuggestions } from "./render.ts";
import { suggest } from "./suggest.ts";

/** A proposal as the default policy decided it. */
function past(effect, { answer = "", agent = "a", narrowing, memory, command = "x" }: Record<string, unknown> = {}) {
  const effects = [{ scope: "workspace", network: false, risk: "dangerous", why: "does it", program: "rm", ...effect }];
  const proposed = { action: { kind: "shell", command }, summary: command, context: { workspace: "/w" }, narrowing };
  const blank = {
    agent,
    id: "id",
    time: "2026-01-01T00:00:00Z",
    answer,
    proposed,
    decided: { effects, reasons: [], memory },
  };
  return { ...blank, decided: { ...decide(defaultPolicy, questionOf(blank)), memory } };
}
const remove = (target) => ({ kind: "filesystem.delete", target });
const edit = { kind: "filesystem.write", target: "/w/a.ts", risk: "warning", program: "sed" };
const approved = (count, effect, more = {}) =>
  Array.from({ length: count }, () => past(effect, { answer: "approved", ...more }));

describe("replay", () => {
  test("the same policy changes nothing, whatever narrowed or tightened a proposal", async () => {
    const history = [
      past(edit, { narrowing: { approval_required: true } }),
      past(edit, { narrowing: { policy_context: "read_only" } }),
      past(edit, { memory: { tightened: true } }),
      past(edit, { memory: { halted: true } }),
    ];
    expect(await replay(defaultPolicy, history)).toMatchObject({
      changed: 0,
      skipped: 1,
      before: { ask: 2, block: 1 },
    });
  });

  test("a flood of requests is a limit's doing, and files beyond those that are listed still count", async () => {
    const flooded = past(remove("/w/db"));
    flooded.decided = { ...flooded.decided, verdict: "block", reasons: [{ rule: "approvals.max_pending" }] };
    const run = past({ kind: "shell.run", target: "node", risk: "warning" });
    const effects = Array.from({ length: 100 }, (_, n) => ({
      ...past(edit).decided.effects[0],
      target: `/w/${n}`,
      count: 1,
    }));
    const large = {
      ...run,
      rehearsed: { effects, counts: { created: 200, changed: 0, renamed: 0, deleted: 0 } },
      redecided: { verdict: "ask", effects: [], reasons: [{ rule: "large_change" }] },
    };
    const withLimit = (most) =>
      replay(parsePolicy(`protect: { max_changed_files: ${most} }`, "p.yaml"), [flooded, large]);
    expect(await withLimit(199)).toMatchObject({ changed: 0, skipped: 1 });
    expect(await withLimit(200)).toMatchObject({ changes: [{ from: "ask", to: "allow" }] });
  });

  test("newly allowed actions come first, by rule and agent, with refusals marked", async () => {
    const rules =
      "[{id: wipe, match: {program: rm}, verdict: allow}, {id: no-sed, match: {program: sed}, verdict: block}]";
    const history = [past(edit), past(edit), past(edit, { agent: "b" }), past(remove("/w/db"), { answer: "refused" })];
    expect((await replay(parsePolicy(`rules: ${rules}`, "p.yaml"), history)).changes).toMatchObject([
      { to: "allow", rule: "wipe", refused: 1 },
      { to: "block", rule: "no-sed", agent: "a", count: 2 },
      { to: "block", agent: "b", count: 1 },
    ]);
  });
});

describe("suggest", () => {
  test("its rule allows what was approved and nothing beside it", async () => {
    const history = approved(6, remove("/w/out"), { command: "rm\nrules: []" });
    const suggestions = await suggest(history, 5);
    expect(suggestions).toMatchObject([{ saved: 6 }]);
    const policy = parsePolicy(renderSuggestions(suggestions, 5), "p.yaml");
    const others = [
      past(remove("/w/src")),
      past(remove("/w/out"), { agent: "b" }),
      past({ ...remove("/w/out"), program: "find" }),
    ];
    expect([history[0], ...others].map((each) => decide(policy, questionOf(each)).verdict)).toEqual([
      "allow",
      "ask",
      "ask",
      "ask",
    ]);
  });

  test.each([
    ["too rare", approved(4, remove("/w/out"))],
    ["once refused", [...approved(9, remove("/w/out")), past(remove("/w/out"), { answer: "refused" })]],
    ["a pattern", approved(9, remove("/w/*"))],
    ["not understood", approved(9, { kind: "shell.opaque", target: "tool" })],
    ["in production", approved(9, { ...remove("/w/out"), traits: ["production"] })],
    ["asked for by the agent", approved(9, edit, { narrowing: { approval_required: true } })],
  ])("nothing for what is %s", async (_name, history) => {
    expect(await suggest(history, 5)).toEqual([]);
  });
});

test("times are UTC unless they say otherwise, and doubtful ones are refused", () => {
  expect(["2026-01-31", "2026-01-31 09:00", "2026-01-31T09:00+02:00"].map(parseMoment)).toEqual([
    "2026-01-31T00:00:00.000Z",
    "2026-01-31T09:00:00.000Z",
    "2026-01-31T07:00:00.000Z",
  ]);
  expect((Date.now() - Date.parse(parseMoment("30 days"))) / 86_400_000).toBeCloseTo(30);
  for (const text of ["01/02/2026", "2026-02-30", "30", "3 months"])
    expect(() => parseMoment(text)).toThrow(/Use an age/);
});
