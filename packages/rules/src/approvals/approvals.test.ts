import { describe, expect, test } from "vitest";
import type { Effect } from "#protocol";
import {
  grantPatterns,
  impossibleFlow,
  parsePolicy,
  patternsCover,
  requestTerms,
  timeline,
  withoutEchoes,
} from "../index.ts";

const effect = (more: Partial<Effect> = {}): Effect => ({
  kind: "infra.delete",
  target: "pod/api",
  scope: "remote",
  network: true,
  risk: "dangerous",
  why: "deletes pod/api",
  program: "kubectl",
  ...more,
});
const drop = effect({ kind: "database.schema" });
const production = effect({ traits: ["production"] });

function terms(routes: string, effects: Effect[], { top = "", environment = undefined as string | undefined } = {}) {
  const policy = parsePolicy(`${top}\napprovals: { routes: [${routes}] }`, "policy.yaml");
  const proposal = { action: { kind: "shell", command: "x" } } as const;
  return requestTerms(policy, { agent: "bot", proposal, context: { environment }, effects, now: new Date(0) });
}
const routesOf = (...given: Parameters<typeof terms>) => terms(...given).flows.map(({ route }) => route);

describe("routes", () => {
  const easy = "{ id: easy, match: { kind: infra.* }, fallback: allow }";
  const live = "{ id: live, match: { environment: production }, quorum: 2 }";
  const staging = "{ id: staging, match: { environment: Staging } }";

  test("an effect takes the first route that matches, and one that is allowed takes none", () => {
    const read = effect({ kind: "database.read", risk: "safe" });
    expect(routesOf(`${easy}, { id: rest }`, [effect(), read])).toEqual(["easy"]);
    expect(terms(easy, [effect(), read]).fallback).toBe("allow");
  });

  test("an effect cannot ride on the lenient route of another", () => {
    expect(terms(easy, [effect(), drop])).toMatchObject({ fallback: "reject", flows: [{}, { route: "default" }] });
  });

  test("an agent cannot choose a route by naming an environment", () => {
    expect(routesOf(staging, [effect()], { environment: "staging" })).toEqual(["default"]);
    expect(routesOf(staging, [effect()], { top: "environment: staging", environment: "prod" })).toEqual(["staging"]);
  });

  test("production's route applies wherever it stands", () => {
    expect(routesOf(`${easy}, ${live}`, [production])).toEqual(["easy", "live"]);
    expect(routesOf(`${live}, ${easy}`, [effect()], { environment: "prod-eu" })).toEqual(["live"]);
  });

  test("silence never allows a dangerous effect in production, and a route does not inherit the fallback", () => {
    expect(terms(easy, [production])).toMatchObject({ fallback: "reject", critical: production });
    expect(terms("{ id: all }", [effect()], { top: "safety: { fallback: allow }" }).fallback).toBe("reject");
  });

  test("the last tier gets the usual time to answer, and reminders are bounded", () => {
    const { flows, timeoutSeconds } = terms("{ id: a, remind_every: 1m, escalation: { after: 2m, users: b } }", [drop]);
    expect(timeoutSeconds).toBe(32 * 60);
    const moments = timeline(flows, timeoutSeconds).map(({ type, at }) => `${type} ${at}`);
    expect(moments.slice(0, 3)).toEqual(["reminder 60", "escalated 120", "reminder 180"]);
    expect(moments).toHaveLength(20);
  });

  test.each([
    ["{ id: a, quorum: 0 }", "use 1 to 20"],
    ["{ id: a, users: [] }", "the list is empty"],
    ["{ id: a }, { id: a }", "the same id"],
    ["{ id: a, escalation: [{ after: 1m }] }", "needs users or groups"],
    ["{ id: a, escalation: [{ after: 2m, users: b }, { after: 1m, users: c }] }", "later than"],
    ["{ id: a, timeout: 1m, escalation: [{ after: 2m, users: b }] }", "before its last tier"],
    ["{ id: a, timeout: 30 days }", "7 days"],
    ["{ id: a, qourum: 2 }", "quorum"],
  ])("%s is refused", (routes, message) => {
    expect(() => terms(routes, [drop])).toThrow(message);
  });

  test("a quorum counts later tiers, but neither the requester nor an unlinked chat user", () => {
    const { flows } = terms("{ id: a, quorum: 2, users: [x, 'slack:U1'], escalation: { after: 1m, users: y } }", [
      drop,
    ]);
    const voter = (name: string) => ({ name, aliases: [name], groups: [], guest: name.includes(":") });
    expect(impossibleFlow(flows, ["x", "y"].map(voter), [])).toBeUndefined();
    expect(impossibleFlow(flows, ["x", "y"].map(voter), ["X"])).toBe(flows[0]);
    expect(impossibleFlow(flows, ["x", "slack:U1"].map(voter), [])).toBe(flows[0]);
  });
});

describe("grant patterns", () => {
  const patterns = grantPatterns([effect({ part: "kubectl delete pod api" })]);

  test("cover the same effect, and hold no command text", () => {
    expect(patternsCover(patterns, effect({ part: "kubectl delete pod/api" }))).toBe(true);
    expect(JSON.stringify(patterns)).not.toContain("kubectl delete");
  });

  test.each<Partial<Effect>>([
    { target: "pod/api2" },
    { kind: "infra.write" },
    { program: "helm" },
    { host: "other.example" },
    { traits: ["production"] },
    { why: "evicts pod/api" },
  ])("do not cover %j", (change) => {
    expect(patternsCover(patterns, effect(change))).toBe(false);
  });

  test("still cover a folder whose files have changed", () => {
    const folder = (counts: string) => effect({ why: `deletes data (${counts})` });
    expect(patternsCover(grantPatterns([folder("no files")]), folder("3 files, of which git cannot restore 2"))).toBe(
      true,
    );
  });

  test("explain measured changes below their folder, and no others", () => {
    const file = (target: string, more: Partial<Effect> = {}) => effect({ kind: "filesystem.delete", target, ...more });
    const folder = file("/w/data", { traits: ["recursive"] });
    const measured = [file("/w/data/a"), file("/w/data2/a"), file("/w/data/b", { kind: "guard.tamper" })];
    expect(withoutEchoes([folder, ...measured], measured)).toEqual([folder, ...measured.slice(1)]);
  });

  test("treat a glob as text", () => {
    expect(patternsCover(grantPatterns([effect({ target: "pod/*" })]), effect())).toBe(false);
  });

  test.each<Partial<Effect>>([{ kind: "shell.opaque" }, { target: "unknown" }, { scope: "unknown" }])(
    "are not made from %j",
    (vague) => expect(grantPatterns([effect(), effect(vague)])).toBeUndefined(),
  );
});
