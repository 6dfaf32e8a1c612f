import fc from "fast-check";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { startPostgres, withoutPostgres } from "../../../../../test/support/postgres.ts";
import { LIMITS, Rig } from "../../../../../test/support/sandbox.ts";
import { sqlRig } from "../../../../../test/support/sql-rig.ts";
import { Uncertain } from "../system.ts";

const SCHEMA = `DROP SCHEMA IF EXISTS public, old CASCADE; CREATE SCHEMA public; CREATE SCHEMA old;
  CREATE TABLE shops (id int PRIMARY KEY, code text NOT NULL UNIQUE, total int DEFAULT 0, parent int REFERENCES shops ON DELETE SET NULL ON UPDATE CASCADE);
  CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, shop int REFERENCES shops ON DELETE CASCADE ON UPDATE CASCADE,
    cents int, twice int GENERATED ALWAYS AS (cents * 2) STORED, ratio float8, "Odd ""name" json, bytes bytea, tags text[], touched timestamptz DEFAULT now());
  CREATE TABLE items (of int REFERENCES orders ON DELETE CASCADE, nth int, note char(4), PRIMARY KEY (of, nth));
  CREATE TABLE notes (shop int REFERENCES shops ON DELETE CASCADE ON UPDATE CASCADE, text text);
  CREATE TABLE history (id bigserial PRIMARY KEY, was text);
  CREATE TABLE old.logs (day int, n int) PARTITION BY RANGE (day);
  CREATE TABLE early PARTITION OF old.logs FOR VALUES FROM (0) TO (10); CREATE TABLE late PARTITION OF old.logs DEFAULT;
  INSERT INTO old.logs SELECT n, n % 3 FROM generate_series(1, 30) n;
  INSERT INTO shops SELECT n, 's' || n, 0, nullif(n / 2, 0) FROM generate_series(1, 10) n;
  INSERT INTO orders (shop, cents, ratio, "Odd ""name", bytes, tags)
    SELECT 1 + n % 10, n, 1.0 / n, '{"a":  1}', '\\x00ff', ARRAY['é,"', NULL, E'\\n'] FROM generate_series(1, 40) n;
  INSERT INTO items SELECT 1 + n % 40, n, 'a' FROM generate_series(1, 80) n;
  INSERT INTO notes SELECT 1 + n % 4, nullif('n' || n % 2, 'n0') FROM generate_series(1, 24) n;
  CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    BEGIN INSERT INTO history (was) VALUES (OLD::text); EXCEPTION WHEN others THEN NULL; END;
    UPDATE shops SET total = total + 1 WHERE id = 1 AND OLD.shop <> 1; RETURN NULL; END $$;
  CREATE TRIGGER keep AFTER UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION keep();
  CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.touched = clock_timestamp(); RETURN NEW; END $$;
  CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch()`;
const TABLES = ["shops", "orders", "items", "notes", "history", "old.logs"];

describe.skipIf(withoutPostgres)("SQL on PostgreSQL", () => {
  let [postgres, rig, sql]: [Awaited<ReturnType<typeof startPostgres>>?, Rig?, ReturnType<typeof sqlRig>?] = [];
  beforeAll(async () => {
    [postgres, rig] = await Promise.all([startPostgres("p@ss word"), Rig.make()]);
    await postgres.query(
      "CREATE ROLE owner LOGIN PASSWORD 'x'; CREATE ROLE clerk LOGIN PASSWORD 'x'; GRANT CREATE ON DATABASE postgres TO owner",
    );
    // Not as a superuser, which managed databases never give.
    sql = sqlRig(rig, postgres.url.replace("app@", "owner@"), "x");
  }, 60_000);
  const reset = () => postgres.query(SCHEMA.replace("CASCADE;", "CASCADE; SET ROLE owner;"));
  beforeEach(reset);
  afterAll(() => Promise.all([postgres?.stop(), rig?.dispose()]));
  const everything = async () =>
    (
      await postgres.query(
        `SELECT ${TABLES.map((table, at) => `(SELECT array_agg(t::text ORDER BY t::text) FROM ${table} t) AS t${at}`)}`,
      )
    )[0];
  const counted = ({ effects }) =>
    effects.map(({ kind, target, count }) => `${kind.slice(9)} ${target} ${count}`).sort();

  it("runs a read read-only", async () => {
    expect((await sql.run("SELECT id, NULL AS note FROM shops WHERE id < 3 ORDER BY id")).ran.result.stdout).toBe(
      '{"id":"1","note":null}\n{"id":"2","note":null}\n',
    );
    expect((await sql.run("DELETE FROM notes", { effects: [] })).ran.result.stderr).toContain("read-only transaction");
  });

  it.each([
    ["DELETE FROM public.orders WHERE id = 10", ["delete items 2", "delete public.orders 1", "write history 1"]],
    ["UPDATE notes SET text = 'x' WHERE shop = 2", ["write notes 6"]],
    [
      "WITH gone AS (DELETE FROM items WHERE nth > 70 RETURNING nth) INSERT INTO notes SELECT 1, nth FROM gone LIMIT 7",
      ["delete items 10", "write notes 7"],
    ],
    ["DELETE FROM old.logs WHERE day > 5", ["delete old.logs 25"]],
    ["DELETE FROM early WHERE day > 5", ["delete early 4"]],
    ["TRUNCATE orders CASCADE", ["delete items 80", "delete orders 40"]],
    ["TRUNCATE old.logs", ["delete old.logs 30"]],
    ["DROP SCHEMA old CASCADE", ["delete old.logs 30"]],
    ["ALTER TABLE items RENAME TO gone; DROP TABLE gone", ["delete items 80"]],
    ["ALTER TABLE items ALTER note TYPE text", []],
  ])("counts by table and kind, and leaves nothing: %s", async (statement, effects) => {
    const before = await everything();
    expect([counted(await sql.preview(statement)), await everything()]).toEqual([effects, before]);
  });

  it.each(["TRUNCATE orders CASCADE", "EXECUTE 'TRUN' || 'CATE items'"])(
    "never hides what a trigger truncates: %s",
    async (body) => {
      await postgres.query(`CREATE FUNCTION wipe() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; RETURN NULL; END $$;
      CREATE TRIGGER wipe AFTER INSERT ON notes EXECUTE FUNCTION wipe()`);
      await expect(sql.preview("INSERT INTO notes VALUES (1)")).rejects.toThrow(/reaches wipe|truncates or alters/);
    },
  );

  it.each([
    "INSERT INTO history (was) VALUES ('sync'); UPDATE orders o SET cents = s.total FROM shops s WHERE s.id = 2 AND o.id = 10",
    "INSERT INTO items SELECT 1, 40, total FROM shops WHERE id = 2 ON CONFLICT (of, nth) DO UPDATE SET note = excluded.note",
    "MERGE INTO orders o USING shops s ON s.id = 2 AND o.id = 10 WHEN MATCHED THEN UPDATE SET cents = s.total, touched = now()",
    "UPDATE orders SET touched = '2020-01-01', cents = (SELECT total FROM shops WHERE id = 2) WHERE id = 10",
  ])("is bound to the values that it copies, and not to the clock: %s", async (statement) => {
    const shown = await sql.preview(statement);
    await postgres.query("UPDATE shops SET total = 9 WHERE id = 2");
    expect((await sql.runAs(statement, shown)).ran).toBeUndefined();
    await postgres.query("UPDATE shops SET total = 0 WHERE id = 2");
    expect((await sql.runAs(statement, shown)).ran.result.exitCode).toBe(0);
  });

  it("counts, as it runs, what a preview cannot try", async () => {
    const block = "DO $$ BEGIN DELETE FROM notes WHERE shop = 2; END $$";
    await expect(sql.preview(block)).rejects.toThrow("procedural code");
    expect((await sql.run(block)).found).toMatchObject({ undo: "never", counts: { deleted: 6 } });
    const wide = "DO $$ BEGIN DELETE FROM notes; END $$";
    const { found } = await sql.run(wide, { isApproved: () => false });
    await postgres.query("INSERT INTO notes VALUES (1)");
    expect((await sql.runAs(wide, found)).ran).toBeUndefined();
    const estimate = async () => (await postgres.query("SELECT pg_stat_get_live_tuples('items'::regclass) AS n"))[0].n;
    await expect.poll(estimate, { timeout: 30_000 }).toBe("80");
    expect(counted((await sql.run("DO $$ BEGIN TRUNCATE items; END $$")).found)).toEqual(["delete items 80"]);
  });

  it("commits nothing when the question fails or its time is up, and says when it cannot know", async () => {
    const before = await everything();
    expect(
      (await sql.run("DELETE FROM notes", { decide: () => Promise.reject(new Error("No answer")) })).ran.result
        .exitCode,
    ).toBe(1);
    expect(
      (await sql.run("DELETE FROM notes; SELECT pg_sleep(30)", { limits: { ...LIMITS, seconds: 0.3 } })).ran.limit,
    ).toBe("time");
    const decide = () =>
      postgres
        .query("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'owner'")
        .then(() => true);
    await expect(sql.run("DELETE FROM notes", { decide })).rejects.toThrow(Uncertain);
    expect(await everything()).toEqual(before);
  });

  it("finds a row that another session holds a share of, and lets writers of one row take turns", async () => {
    const holder = postgres
      .query("BEGIN; SELECT FROM shops WHERE id = 3 FOR KEY SHARE; SELECT pg_sleep(30)")
      .catch(() => {});
    await expect
      .poll(async () => (await postgres.query("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'")).length)
      .toBe(1);
    expect((await sql.preview("UPDATE shops SET total = 5 WHERE id = 3")).items[0].diff).toBe(
      '-id: "3", total: "0"\n+id: "3", total: "5"\n',
    );
    await postgres.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    await holder;
    await Promise.all(Array.from({ length: 6 }, () => sql.run("UPDATE shops SET total = total + 1 WHERE id = 3")));
    expect(await postgres.query("SELECT total FROM shops WHERE id = 3")).toEqual([{ total: 6 }]);
  });

  it("says beforehand what a user with fewer rights cannot undo", async () => {
    await postgres.query(
      "GRANT USAGE ON SCHEMA public TO clerk; GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk; GRANT ALL ON history_id_seq TO clerk; REVOKE INSERT ON notes FROM clerk",
    );
    const clerk = sqlRig(rig, postgres.url.replace("app@", "clerk@"), "x");
    const undoOf = async (statement) => (await clerk.preview(statement)).undo;
    expect(
      await Promise.all(
        ["UPDATE orders SET cents = 0 WHERE id = 10", "DELETE FROM notes", "DELETE FROM items"].map(undoOf),
      ),
    ).toEqual(["never", "never", "whole"]);
  });

  const some = (column: string) =>
    fc.tuple(fc.integer({ min: 2, max: 6 }), fc.nat(5)).map(([step, rest]) => `${column} % ${step} = ${rest % step}`);
  const write = fc.oneof(
    some("id").map((where) => `DELETE FROM shops WHERE ${where} AND id <> 1`),
    some("id").map((where) => `DELETE FROM orders WHERE ${where}`),
    some("id").map(
      (where) => `UPDATE shops SET id = id + 100, code = code || '+' WHERE ${where} AND id BETWEEN 2 AND 99`,
    ),
    some("id").map((where) => `UPDATE shops SET parent = 1, total = total + id WHERE ${where}`),
    some("id").map(
      (where) => `UPDATE orders SET cents = cents + 1, ratio = ratio / 3, tags = tags || 'x'::text WHERE ${where}`,
    ),
    some("id").map((where) => `UPDATE orders SET ratio = random(), shop = 1 WHERE ${where}`),
    some("id").map((where) => `INSERT INTO orders (shop, cents) SELECT id, total FROM shops WHERE ${where}`),
    some("nth").map((where) => `UPDATE items SET nth = nth + 1000, note = 'b' WHERE ${where} AND nth < 1000`),
    some("nth").map(
      (where) =>
        `INSERT INTO items SELECT of, nth, 'c' FROM items WHERE ${where} ON CONFLICT (of, nth) DO UPDATE SET note = excluded.note`,
    ),
    some("shop").map((where) => `UPDATE notes SET text = coalesce(text, 'n1') WHERE ${where}`),
    some("shop").map((where) => `INSERT INTO notes SELECT * FROM notes WHERE ${where}`),
    fc
      .nat(5)
      .map((limit) => `DELETE FROM notes WHERE ctid IN (SELECT ctid FROM notes ORDER BY shop, text LIMIT ${limit})`),
    some("day").map((where) => `UPDATE old.logs SET day = day + 7 WHERE ${where}`),
    fc.constant("SET timezone = 'Asia/Kolkata'"),
  );

  it("applies what it previewed, as the server would have alone, and undo gives back the same rows", async () => {
    const steady = async () =>
      (
        await postgres.query(
          `SELECT ${["shops", "items", "notes", "old.logs"].map((table, at) => `(SELECT array_agg(t::text ORDER BY t::text) FROM ${table} t) AS t${at}`)}, (SELECT array_agg(ROW(shop, cents, tags)::text ORDER BY shop, cents, tags) FROM orders) AS orders`,
        )
      )[0];
    let changed = 0;
    const property = fc.asyncProperty(
      fc.array(write, { minLength: 1, maxLength: 4 }),
      fc.boolean(),
      async (writes, empties) => {
        // Which rows a later statement picks must not turn on an id that an earlier one has generated.
        const inOrder = writes.toSorted(
          (a, b) => Number(a.startsWith("INSERT INTO orders")) - Number(b.startsWith("INSERT INTO orders")),
        );
        const script = [...inOrder, "DELETE FROM history WHERE false", ...(empties ? ["TRUNCATE items"] : [])].join(
          ";\n",
        );
        await reset();
        const before = await everything();
        const shown = await sql.preview(script);
        expect(await everything()).toEqual(before);
        const done = await sql.runAs(script, shown);
        expect([done.ran?.result.exitCode, shown.undo]).toEqual([0, "whole"]);
        const after = await steady();
        if (shown.items.length > 0) changed += Number((await done.undo()).ran.result.exitCode === 0);
        expect(await everything()).toEqual(before);
        await postgres.query(script);
        expect(await steady()).toEqual(after);
      },
    );
    const numRuns = Number(process.env.DIFFERENTIAL_RUNS ?? 15);
    await fc.assert(property, { seed: 20270101, numRuns });
    expect(changed).toBeGreaterThan(numRuns / 2);
  }, 600_000);
});
