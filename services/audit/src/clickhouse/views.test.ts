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

  test("name the person who answered a request that they shared", async () => {
    expect((await record.ask("proposal", { id: "heir" })).answer).toMatch(/^Edited by ana .* on the request edited/);
    const { proposals } = await record.ask("activity", { agent: "a", target: "heir" });
    expect(proposals).toMatchObject([{ proposal_id: "heir", allowed_by: "edit", edited_by: "ana", joined: "edited" }]);
  });
});

describe("the answers about one agent", () => {
  const of = (agent) => ({
    act: (id, more) => act(id, { agent, ...more }),
    at: (...args) => ({ ...at(...args), agent }),
    answer: async (id) => (await record.ask("proposal", { id, agent })).answer,
    row: (id) => record.ask("proposal", { id, agent }),
  });

  test("waits of 2 s and 30 s have a median of 16 s", async () => {
    const { act } = of("waiter");
    const waiting = (afterMs) =>
      act(`w${afterMs}`, { verdict: "ask", vote: { voter: "ana", choice: "approve", afterMs } });
    await record.add([...waiting(2000), ...waiting(30_000), ...act("open", { verdict: "ask" })]);
    expect((await record.ask("waits", { agent: "waiter" })).total).toEqual({ requests: 2, median: 16, p90: 27.2 });
  });

  test("a vote that lapsed allowed nothing", async () => {
    const { act, at, row, answer } = of("lapser");
    await record.add([
      ...["revised", "freed", "revoked"].flatMap((id) => [
        ...act(id, { verdict: "ask" }),
        at(1, id, "voted", vote("ana")),
      ]),
      ...["revised", "freed"].flatMap((id) => [
        at(1, id, "approved", { by: "votes" }),
        at(2, id, "revised", { why: "Changed." }),
      ]),
      at(2, "revised", "requested"),
      at(3, "revised", "voted", vote("ben")),
      at(3, "revised", "approved", { by: "votes" }),
      at(2, "freed", "decided", { ...ruling("allow", "x"), again: true }),
      at(3, "revoked", "voted", vote("ben")),
      at(3, "revoked", "approved", { by: "votes", approvers: ["ben"] }),
    ]);
    for (const id of ["revised", "revoked"]) {
      expect(await row(id)).toMatchObject({ allowed_by: "vote", approvers: ["ben"] });
      expect(await answer(id)).toBe("Allowed by the vote of ben (through cli, at 2026-03-04T09:00:03.000Z).");
    }
    expect(await answer("freed")).toMatch(
      /^Allowed by a rule: .* People were asked at first, but it was decided afresh.$/,
    );
  });

  test("a question that no request put is never said to be allowed by a rule", async () => {
    const { act, at, row, answer } = of("unasked");
    const asked = (id) => act(id, { verdict: "ask" }).slice(0, 2);
    const trail = [
      ...asked("prompted"),
      at(2, "prompted", "reported", { exitCode: 0 }),
      at(2, "prompted", "ended", { state: "succeeded" }),
    ];
    await record.add([
      ...trail.map((event) => ({ ...event, id: `import:${event.id}` })),
      ...asked("rehearsal"),
      at(2, "rehearsal", "ended", { state: "failed", why: "Its rehearsal never finished." }),
    ]);
    expect([(await row("prompted")).allowed_by, (await row("rehearsal")).allowed_by]).toEqual(["", ""]);
    expect(await answer("prompted")).toMatch(/The agent's host put the question, and it then ran.$/);
    expect(await answer("rehearsal")).toBe("Nobody allowed it, and no person was asked. Its rehearsal never finished.");
  });

  test("an approval that a newer policy overruled is still told", async () => {
    const { act, at, answer } = of("overruled");
    await record.add([
      ...act("late", { verdict: "ask" }),
      at(1, "late", "voted", vote("ana")),
      at(1, "late", "decided", { ...ruling("block", "x"), again: true }),
      at(1, "late", "ended", { state: "blocked" }),
    ]);
    expect(await answer("late")).toMatch(/^It was blocked by .*, after the approval of ana /);
  });

  test("an approval that the fallback gave is nobody's vote, whoever shares it", async () => {
    const { act, at, row } = of("sharer");
    await record.add([
      ...act("own", { verdict: "ask" }),
      at(9, "own", "approved", { by: "fallback" }),
      ...act("shared", { verdict: "ask" }).slice(0, 2),
      at(1, "shared", "joined", { request: "own" }),
      at(9, "shared", "approved", { by: "earlier_request" }),
    ]);
    expect(await row("shared")).toMatchObject({ allowed_by: "fallback", approvers: [] });
  });

  test("an undo counts until it is taken back, and one that left something says so", async () => {
    const { act, at, row } = of("undoer");
    const undone = (id, more) => at(5, id, "undone", { by: "ana", impact: "", ...more });
    await record.add([
      ...["whole", "part", "back"].flatMap((id) => act(id)),
      ...[undone("whole"), undone("part", { lost: "A file" }), undone("back"), at(6, "back", "redone", { by: "ana" })],
    ]);
    const rows = await Promise.all(["whole", "part", "back"].map(row));
    expect(rows.map((each) => each.undone)).toEqual(["whole", "partly", ""]);
  });

  test("a place, a target and a session are found in any letter case, and so is what was only measured", async () => {
    const { act, at } = of("finder");
    const inPlace = (place) => [...removal("other"), { kind: "infra.delete", target: "deployment/api", place }];
    await record.add([
      ...act("there", { session: "Night-1", effects: inPlace({ context: "eu", namespace: "payments" }) }),
      ...act("named", { session: "night-10", effects: inPlace({ context: "payments-eu" }) }),
      ...act("script", { effects: [] }),
      at(1, "script", "reported", { exitCode: 0, effects: removal("/w/Ledger.csv") }),
    ]);
    const found = async (params) =>
      (await record.ask("activity", { agent: "finder", ...params })).proposals.map((row) => row.proposal_id);
    expect(await found({ target: "PAYMENTS" })).toEqual(["named", "there"]);
    expect(await found({ place: "Payments" })).toEqual(["named", "there"]);
    expect(await found({ place: "Namespace=PAYMENTS" })).toEqual(["there"]);
    expect(await found({ place: "namespace" })).toEqual([]);
    expect(await found({ place: "payments", effect: "filesystem.delete" })).toEqual([]);
    expect(await found({ session: "night-1" })).toEqual(["there"]);
    expect(await found({ session: "NIGHT*" })).toEqual(["named", "there"]);
    expect(await found({ target: "ledger.CSV" })).toEqual(["script"]);
    expect(await sql("SELECT place['namespace'] AS name FROM effects WHERE proposal_id = 'there'")).toEqual([
      { name: "" },
      { name: "payments" },
    ]);

    const first = await record.ask("sessions", { agent: "finder", limit: 1 });
    const second = await record.ask("sessions", { agent: "finder", limit: 1, before: first.next });
    expect([first, second]).toMatchObject([
      { sessions: [{ session: "night-10" }] },
      { sessions: [{ session: "Night-1", actions: 1, asked: 0 }] },
    ]);
    expect(second.next).toBeUndefined();
  });

  test("what a failed command printed into a record of the first release is in no view", async () => {
    const { at } = of("printer");
    await record.add([at(1, "old", "reported", { exitCode: 1, outputHash: "0", error: 'no "row" \\', counts: {} })]);
    expect(await sql("SELECT data FROM events WHERE agent = 'printer'")).toEqual([
      { data: '{"exitCode":1,"outputHash":"0","counts":{}}' },
    ]);
  });

  test("an export goes on from a number, and refuses one beyond the record", async () => {
    const { last } = await record.ask("chain");
    const after = async (seq) => (await record.lines("export", { after: seq })).map((line) => JSON.parse(line));
    const all = await after(0);
    expect([await after(last - 2), await after(last)]).toEqual([all.slice(-2), []]);
    await expect(after(last + 1)).rejects.toThrow(`ends at event ${last}`);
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
