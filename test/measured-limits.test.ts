import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startPostgres, withoutPostgres } from "./support/postgres.ts";
import type { RawAgent } from "./support/raw-agent.ts";
import { Stack, writeFiles } from "./support/stack.ts";

const stack = new Stack({ files: { "build.js": 'require("fs").rmSync(process.argv[2], { recursive: true });\n' } });
let postgres: Awaited<ReturnType<typeof startPostgres>>;

const budget = (kind, max) => ({ limits: { budgets: [{ kind, max, per: "1 hour" }] } });
const over = (count) => `has(effect.count) && effect.count > ${count}`;

beforeAll(async () => {
  if (!withoutPostgres) postgres = await startPostgres("not-the-word");
  const policy = {
    ...budget(["filesystem.delete", "database.delete"], 1_000_000),
    agents: {
      script: budget("filesystem.delete", 300),
      remover: budget("filesystem.delete", 300),
      unasked: budget("filesystem.delete", 25),
      racer: budget("filesystem.delete", 50),
      edited: budget("filesystem.delete", 300),
      rows: budget("database.delete", 1000),
      bulk: budget("database.delete", 2000),
      granted: budget("database.delete", 100),
    },
    rules: [
      { id: "tidy", match: { agent: ["unasked", "edited", "ruled"], kind: "filesystem.delete" }, verdict: "allow" },
      { id: "few-files", match: { agent: "ruled", kind: "filesystem.delete" }, when: over(10), verdict: "block" },
      { id: "few-rows", match: { agent: "ruled-rows", kind: "database.delete" }, when: over(500), verdict: "block" },
      { id: "own-table", match: { agent: "trusted", kind: "database.*", target: "carts" }, verdict: "allow" },
      { id: "many-rows", match: { agent: "trusted", kind: "database.delete" }, when: over(50), verdict: "ask" },
    ],
    execution: postgres && {
      databases: { shop: { url: postgres.url } },
      secrets: { shop: { from_env: "SHOP", databases: ["shop"] } },
    },
  };
  writeFileSync(stack.policyFile, JSON.stringify(policy));
  stack.env.SHOP = "not-the-word";
  await stack.up();
});
afterAll(() => Promise.all([stack.dispose(), postgres?.stop()]));

/** Of the agent's own budget, and then of the fleet's. */
const used = async (agent: string) =>
  (await stack.http(stack.token("operator"), "GET", `/v1/limits?agent=${agent}`)).body.map((limit) => limit.used);
const blockedBy = (rule: string) => ({ state: "blocked", reasons: [expect.objectContaining({ rule })] });

async function vote(id: string, choice: object = { choice: "approve" }) {
  const { digest } = (await stack.http(stack.token("approver"), "GET", `/v1/requests/${id}`)).body;
  const { body } = await stack.http(stack.token("approver"), "POST", `/v1/requests/${id}/votes`, { ...choice, digest });
  expect(body.error).toBeUndefined();
}

describe("files", () => {
  const fill = (folder: string, count: number) =>
    writeFiles(stack.path(folder), Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.txt`, `${n}`])));
  const left = (folder: string) => (existsSync(stack.path(folder)) ? readdirSync(stack.path(folder)).length : 0);
  async function wipe(agent: RawAgent, folder: string, count: number, state: string, program = "node build.js") {
    fill(folder, count);
    await agent.run(folder, `${program} ${folder}`);
    return agent.reaches(folder, state);
  }

  test("a script is charged what it was measured to delete, and nobody is asked once that is too much", async () => {
    const agent = await stack.addAgent("script");
    await wipe(agent, "a", 200, "pending");
    expect(await used("script")).toEqual([0, 0]);
    await vote("a");
    await agent.reaches("a", "succeeded");
    expect(await used("script")).toEqual([200, 200]);

    expect(await wipe(agent, "b", 101, "blocked")).toMatchObject(blockedBy("limits.budgets"));
    expect([left("a"), left("b"), await used("script")]).toEqual([0, 101, [200, 200]]);
  });

  test("what was both predicted and measured is charged once", async () => {
    const agent = await stack.addAgent("remover");
    await wipe(agent, "c", 200, "pending", "rm -rf");
    await vote("c");
    await agent.reaches("c", "succeeded");
    expect((await used("remover"))[0]).toBe(200);
  });

  test("changes that need no approval are charged before they are applied", async () => {
    const agent = await stack.addAgent("unasked");
    await wipe(agent, "d", 15, "succeeded", "rm d/0.txt; node build.js");
    expect(await wipe(agent, "e", 15, "blocked")).toMatchObject(blockedBy("limits.budgets"));
    expect([left("e"), (await used("unasked"))[0]]).toEqual([15, 15]);
  });

  test("of two requests that each fit, the second approval is blocked", async () => {
    const agent = await stack.addAgent("racer");
    for (const folder of ["f", "g"]) await wipe(agent, folder, 30, "pending");
    for (const folder of ["f", "g"]) await vote(folder);
    await agent.reaches("f", "succeeded");
    expect(await agent.reaches("g", "blocked")).toMatchObject(blockedBy("limits.budgets"));
    expect(left("g")).toBe(30);
  });

  test("an approver's edit is charged for its own changes", async () => {
    const agent = await stack.addAgent("edited");
    await wipe(agent, "h", 40, "pending");
    fill("i", 5);
    await vote("h", { choice: "modify", action: { kind: "shell", command: "node build.js i" } });
    await agent.reaches("h", "succeeded");
    expect([left("h"), (await used("edited"))[0]]).toEqual([40, 5]);
  });

  test("a rule on a count sees all the files that a script deletes", async () => {
    const agent = await stack.addAgent("ruled");
    await wipe(agent, "j", 10, "succeeded");
    expect((await wipe(agent, "k", 11, "blocked")).reasons[0].rule).toBe("few-files");
    expect(left("k")).toBe(11);
  });
});

describe.skipIf(withoutPostgres)("rows", () => {
  const create = (table: string, rows: number) =>
    postgres.query(`CREATE TABLE ${table} AS SELECT generate_series(1, ${rows}) AS id`);
  const left = async (table: string) => Number((await postgres.query(`SELECT count(*) FROM ${table}`))[0].count);
  const propose = (agent: RawAgent, id: string, statement: string) =>
    agent.propose({ id, execute: true, action: { kind: "sql", database: "shop", statement } });
  async function approved(agent: RawAgent, id: string, statement: string, state: string, more = {}) {
    await propose(agent, id, statement);
    await agent.reaches(id, "pending");
    await vote(id, { choice: "approve", ...more });
    return agent.reaches(id, state);
  }

  test("approved deletions use their rows, and one that would pass the budget is rolled back", async () => {
    const agent = await stack.addAgent("rows");
    await create("orders", 3294);
    await approved(agent, "r1", "DELETE FROM orders WHERE id < 900", "succeeded");
    await approved(agent, "r2", "UPDATE orders SET id = id + 1 WHERE id > 3000", "succeeded");
    expect((await used("rows"))[0]).toBe(899);
    for (const [id, statement] of [
      ["r3", "DELETE FROM orders WHERE id < 1500"],
      ["r4", "WITH gone AS (DELETE FROM orders WHERE id < 1500 RETURNING id) SELECT count(*) FROM gone"],
      ["r6", "TRUNCATE orders"],
    ]) {
      await propose(agent, id, statement);
      expect(await agent.reaches(id, "blocked")).toMatchObject(blockedBy("limits.budgets"));
    }
    const untried = "DO $$ BEGIN DELETE FROM orders WHERE id < 1000; DELETE FROM orders WHERE id < 1100; END $$";
    expect(await approved(agent, "r5", untried, "blocked")).toMatchObject(blockedBy("limits.budgets"));
    expect(await left("orders")).toBe(3294 - 899);
  });

  test("rows that are previewed and then committed are charged once", async () => {
    const agent = await stack.addAgent("bulk");
    await create("events", 1500);
    expect((await approved(agent, "b1", "TRUNCATE events", "succeeded")).execution.impact).toContain(
      "Deletes 1,500 rows",
    );
    expect([await left("events"), (await used("bulk"))[0]]).toEqual([0, 1500]);
  });

  test("a rule on a count blocks a deletion before anyone is asked", async () => {
    const agent = await stack.addAgent("ruled-rows");
    await create("drafts", 2000);
    await propose(agent, "u1", "DELETE FROM drafts WHERE id < 900");
    expect(await agent.reaches("u1", "blocked")).toMatchObject(blockedBy("few-rows"));
    await approved(agent, "u2", "DELETE FROM drafts WHERE id <= 500", "succeeded");
    expect(await left("drafts")).toBe(1500);
  });

  test("an allowed write is not asked about for its cascade, but is for a rule on its count", async () => {
    const agent = await stack.addAgent("trusted");
    await postgres.query(`CREATE TABLE carts (id int PRIMARY KEY); INSERT INTO carts SELECT generate_series(1, 100);
      CREATE TABLE lines (cart int REFERENCES carts ON DELETE CASCADE); INSERT INTO lines SELECT id FROM carts`);
    await propose(agent, "t1", "DELETE FROM carts WHERE id <= 20");
    await agent.reaches("t1", "succeeded");
    await propose(agent, "t2", "DELETE FROM carts WHERE id <= 50");
    expect((await agent.reaches("t2", "pending")).reasons[0].rule).toBe("many-rows");
    expect(await left("carts")).toBe(80);
    await vote("t2");
    await agent.reaches("t2", "succeeded");
    expect(await left("carts")).toBe(50);
  });

  test("a standing grant lets deletions run unasked, within the budget", async () => {
    const agent = await stack.addAgent("granted");
    await create("notes", 200);
    await approved(agent, "g1", "DELETE FROM notes WHERE id <= 40", "succeeded", { grant: { seconds: 600 } });
    await propose(agent, "g2", "DELETE FROM notes WHERE id <= 80");
    await agent.reaches("g2", "succeeded");
    await propose(agent, "g3", "DELETE FROM notes WHERE id <= 120");
    expect(await agent.reaches("g3", "blocked")).toMatchObject(blockedBy("limits.budgets"));
    expect(await left("notes")).toBe(120);
  });
});
