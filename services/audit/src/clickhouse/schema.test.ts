import { Readable } from "node:stream";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { newEvent } from "#protocol";
import { eventsOf } from "../../../../bench/audit/fleet.ts";
import { openRecord } from "../../../../test/support/audit-record.ts";
import { verifyExport } from "../chain/verify-export.ts";

const record = await openRecord();
afterAll(() => record.close());
const sql = (query) => record.ask("sql", { query });

const AT = Date.parse("2026-03-04T09:00:00Z");
const removal = (target) => [{ kind: "filesystem.delete", target }];
const act = (id, more) => eventsOf({ agent: "a", at: AT, id, command: `rm ${id}`, effects: removal(id), ...more });
const at = (seconds, proposalId, type, data = {}) => ({
  ...newEvent({ type, data }, { agent: "a", proposalId }),
  time: new Date(AT + seconds * 1000).toISOString(),
});
const vote = (voter, choice = "approve") => ({ voter, choice, channel: "cli", counted: true });
const ruling = (verdict, target) => ({ ...act("x", { verdict, effects: removal(target) })[1].data });

describe("proposals that are decided or asked about more than once", () => {
  beforeAll(async () => {
    await record.add([
      ...act("once"),
      ...act("rehearsed", { again: "block" }),
      ...act("rehearsed", { agent: "b" }),

      ...act("edited", { verdict: "ask" }),
      at(5, "edited", "voted", vote("ana", "modify")),
      at(5, "edited", "modified", { ...ruling("allow", "harmless"), by: "ana", summary: "rm harmless" }),
      at(5, "edited", "approved", { by: "votes" }),

      // The second half joins the chain first, as it can after a crash.
      at(20, "twice", "decided", { ...ruling("ask", "rows"), again: true }),
      at(20, "twice", "requested"),
      at(50, "twice", "voted", vote("ben", "reject")),
      at(50, "twice", "ended", { state: "rejected" }),
      ...act("twice", { verdict: "ask" }),
      at(10, "twice", "voted", vote("ana")),
      at(10, "twice", "approved", { by: "votes" }),

      ...act("heir", { verdict: "ask" }).slice(0, 2),
      at(6, "heir", "joined", { request: "edited" }),
      at(6, "heir", "approved", { by: "earlier_request" }),
    ]);
  });

  test("count once, by their last verdict", async () => {
    expect((await record.ask("verdicts")).total).toMatchObject({ actions: 6, allow: 3, ask: 2, block: 1 });
    expect(await record.ask("busiest", { agent: "a" })).toEqual({
      agents: [{ agent: "a", allow: 2, ask: 2, block: 1 }],
      rules: [{ rule: "safety.level", allow: 2, ask: 2, block: 1 }],
    });
    expect(await sql("SELECT * EXCEPT minute FROM minutes WHERE agent = 'a'")).toEqual([
      { agent: "a", proposals: 5, allowed: 2, asked: 2, blocked: 1, interruptions: 3 },
    ]);
  });

  test("stand once in the feed, under their last verdict and any of their targets", async () => {
    const found = async (params) => {
      const ids = [];
      for (let before = 1000; before; ) {
        const page = await record.ask("activity", { agent: "a", limit: 1, before, ...params });
        ids.push(...page.proposals.map((row) => row.proposal_id));
        before = page.next;
      }
      return ids;
    };
    expect(await found()).toEqual(["heir", "twice", "edited", "rehearsed", "once"]);
    expect(await found({ verdict: "allow" })).toEqual(["edited", "once"]);
    expect(await found({ verdict: "block" })).toEqual(["rehearsed"]);
    expect(await found({ target: "edited" })).toEqual(["edited"]);
    expect(await found({ target: "harmless", rule: "safety.level", risk: "warning" })).toEqual(["edited"]);
    expect(await sql("SELECT again FROM effects WHERE target = 'harmless'")).toEqual([{ again: true }]);
  });

  test("have a row for each request, and only the last answer allows", async () => {
    expect(
      await sql(
        "SELECT outcome, wait_seconds, voters FROM approvals WHERE proposal_id = 'twice' ORDER BY requested_at",
      ),
    ).toEqual([
      { outcome: "approved", wait_seconds: 10, voters: ["ana"] },
      { outcome: "rejected", wait_seconds: 30, voters: ["ben"] },
    ]);
    expect(await record.ask("proposal", { id: "twice" })).toMatchObject({
      allowed_by: "",
      answer: expect.stringMatching(/rejected by ben/),
      effects: [{ target: "rows" }],
    });
  });

  test("name the voter of a request that they shared", async () => {
    expect((await record.ask("proposal", { id: "heir" })).answer).toMatch(/vote of ana .* on the request edited/);
    const { proposals } = await record.ask("activity", { agent: "a", target: "heir" });
    expect(proposals).toMatchObject([{ proposal_id: "heir", allowed_by: "vote", approvers: ["ana"] }]);
  });
});

test("whatever text an event holds is stored as it was hashed", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."\\\"'{}[],;\n\r\t\0 é😀\u2028\ufeffNu0", "\ud800", "\n\n") });
  const evidence = fc.dictionary(text, fc.oneof(text, fc.jsonValue(), fc.double()));
  const events = fc
    .sample(fc.tuple(text, text, evidence), { numRuns: 2000, seed: 1 })
    .map(([agent, message, evidence]) =>
      newEvent({ type: "alert", data: { kind: "odd", message, evidence } }, { agent, session: message }),
    );
  const { signed } = await record.add(events);
  const check = {
    lines: await record.lines("export"),
    keys: (await record.ask("chain")).keys[0],
    checkpoints: [signed],
  };
  expect(await Readable.from(verifyExport(check)).toArray()).toMatchObject([{ ok: true }]);
  expect(await record.ask("verify")).toMatchObject({ ok: true });
  expect(await sql("SELECT count() AS n FROM alerts WHERE kind = 'odd'")).toEqual([{ n: 2000 }]);
});

test("the embedded engine caches no query conditions, which would grow with each stretch that is read", async () => {
  const query = "SELECT getSetting('use_query_condition_cache') AS caches";
  expect(await record.reading.one(query)).toEqual({ caches: false });
});
