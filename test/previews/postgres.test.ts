import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { addHttpAgent, addPerson, recorded } from "../support/approvers.ts";
import { startPostgres, withoutPostgres } from "../support/postgres.ts";
import { Previews } from "../support/previews.ts";
import { PATIENTLY, writeFiles } from "../support/stack.ts";

const PASSWORD = "not-the-word";
const line = new Previews();
let postgres: Awaited<ReturnType<typeof startPostgres>>;

const SHOP = `DROP SCHEMA public CASCADE; CREATE SCHEMA public;
  CREATE TABLE orders (id serial PRIMARY KEY, email text, status text DEFAULT 'draft', note text, touched timestamptz DEFAULT now());
  CREATE TABLE lines (id serial PRIMARY KEY, of int REFERENCES orders ON DELETE CASCADE, cents int);
  CREATE TABLE history (id bigserial PRIMARY KEY, at timestamptz DEFAULT now(), was jsonb);
  INSERT INTO orders (email, note) SELECT 'buyer' || n || '@example.com', CASE WHEN n <= 12 THEN 'gift' END FROM generate_series(1, 100) n;
  INSERT INTO lines (of, cents) SELECT 1 + n % 100, n FROM generate_series(1, 300) n;
  CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN INSERT INTO history (was) VALUES (to_jsonb(OLD)); NEW.touched = clock_timestamp(); RETURN NEW; END $$;
  CREATE TRIGGER remember BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION remember()`;

const sql = (statement: string, more = {}) => ({ kind: "sql", database: "shop", statement, ...more });
const count = async (from: string) => Number((await postgres.query(`SELECT count(*) FROM ${from}`))[0].count);
const everything = () =>
  Promise.all(
    ["orders", "lines", "history"].map((table) => postgres.query(`SELECT t::text FROM ${table} t ORDER BY id`)),
  );

describe.skipIf(withoutPostgres)("previews on PostgreSQL", () => {
  beforeAll(async () => {
    postgres = await startPostgres(PASSWORD);
    await line.up(
      {
        approvals: { routes: [{ id: "pair", match: { agent: "paired" }, users: ["ana", "ben", "olga"], quorum: 2 }] },
        rules: [{ id: "trusted", match: { agent: "trusted*", kind: "database.*" }, verdict: "allow" }],
        execution: {
          max_rows: 50,
          databases: {
            shop: { url: postgres.url, mask: ["orders.email"] },
            plain: { url: postgres.url.replace(/postgres$/, "plain") },
          },
          secrets: { shop: { from_env: "SHOP", databases: ["shop"] } },
        },
      },
      { SHOP: PASSWORD },
    );
  });
  beforeEach(() => postgres.query(SHOP));
  afterAll(() => Promise.all([line.stack.dispose(), postgres.stop()]));

  test("a delete is shown with its cascade, leaves nothing while it waits, is applied as shown, and is undone once", async () => {
    const before = await everything();
    const { id, impact, remote } = await line.previewed(sql("DELETE FROM orders WHERE id <= $1", { parameters: [37] }));
    const summary = "Deletes 37 rows in orders, 111 rows in lines, in the database shop";
    expect(impact).toMatchObject({ summary, deleted: 148, undoable: true, names: ["orders", "lines"] });
    expect(remote[0].diff).toContain('-id: "1", email: [REDACTED], status: "draft"');
    expect([await everything(), await count("pg_stat_activity WHERE application_name = 'holdpoint'")]).toEqual([
      before,
      0,
    ]);
    expect((await line.stack.cli("pending")).stdout.split("\n")[1].trim()).toBe(summary);

    expect((await line.approve(id)).result.stderr).toBe("DELETE: 148 rows changed\n");
    expect([await count("orders"), await count("lines")]).toEqual([63, 189]);
    expect(await line.stack.cli("undo", id)).toMatchObject({ code: 0, stdout: `Undone ${id}: ${summary}\n` });
    expect(await everything()).toEqual(before);
    expect((await line.undo(id)).error.message).toContain("nothing to undo");

    await recorded(line.stack, id, "undone", 1);
    expect((await recorded(line.stack, id, "rehearsed", 2))[0].counts.names).toEqual(["orders", "lines"]);
    const [{ proposal_id }] = await line.stack.sql(
      "SELECT proposal_id FROM events WHERE type = 'voted' AND data LIKE '%\"undo\"%'",
    );
    await expect
      .poll(() => line.stack.eventTypes(proposal_id), PATIENTLY)
      .toEqual(expect.arrayContaining(["proposed", "decided", "rehearsed", "approved", "finished"]));
    expect(JSON.stringify(await line.stack.sql("SELECT data FROM events"))).not.toContain("buyer1@");
  });

  test("an update that comes to match more rows, or other ones, is asked about again", async () => {
    await postgres.query("UPDATE orders SET status = 'late' WHERE id <= 3");
    const { id, remote } = await line.previewed(sql("UPDATE orders SET status = 'void' WHERE status = 'late'"));
    expect(JSON.stringify(remote)).not.toContain("buyer");
    await postgres.query("UPDATE orders SET status = 'late' WHERE id <= 93");
    const again = await line.approve(id);
    expect(again).toMatchObject({
      state: "pending",
      execution: { impact: expect.stringContaining("Changes 93 rows in orders") },
    });
    expect(again.revised.why).toContain("It was approved as: Changes 3 rows in orders");
    await postgres.query("UPDATE orders SET status = CASE id WHEN 1 THEN 'paid' ELSE 'late' END WHERE id IN (1, 100)");
    expect((await line.approve(id)).revised.times).toBe(2);
    expect(await count("orders WHERE status = 'void'")).toBe(0);
    expect([(await line.approve(id)).state, await count("orders WHERE status = 'void'")]).toEqual(["succeeded", 93]);
  });

  test("generated values do not count, and copied ones do", async () => {
    const { result } = await line.apply(
      sql(
        `INSERT INTO orders (email, note) VALUES ($2, now()::text) RETURNING email, status;
        INSERT INTO lines (of, cents) VALUES (currval('orders_id_seq'), $1)`,
        { parameters: [250, "new@example.com"] },
      ),
    );
    expect([result.stdout, await count("lines WHERE cents = 250 AND of > 100")]).toEqual([
      '{"email":"[REDACTED]","status":"draft"}\n',
      1,
    ]);
    const { id } = await line.previewed(
      sql("UPDATE lines SET cents = (SELECT length(note) FROM orders WHERE id = 1) WHERE id = 1"),
    );
    await postgres.query("UPDATE orders SET note = 'much longer' WHERE id = 1");
    expect((await line.approve(id)).state).toBe("pending");
  });

  test("a parameter that may be a password stays out of the record", async () => {
    await postgres.query("CREATE TABLE users (password text)");
    const { id } = await line.apply(sql("INSERT INTO users (password) VALUES ($1)", { parameters: ["correct horse"] }));
    await recorded(line.stack, id, "ended", 1);
    expect(JSON.stringify([await line.stack.events(id), await line.changes(id)])).not.toContain("correct horse");
    expect(await count("users WHERE password = 'correct horse'")).toBe(1);
  });

  test("undo refuses where a row has changed since, or another has come to depend on one", async () => {
    const changed = await line.apply(sql("UPDATE lines SET cents = 0 WHERE id <= 2"));
    await postgres.query("UPDATE lines SET cents = 7 WHERE id = 2");
    expect((await line.undo(changed.id)).refused.why).toContain("1 row of lines changed since");
    const added = await line.apply(sql("INSERT INTO orders (id) VALUES (500)"));
    await postgres.query("INSERT INTO lines (of) VALUES (500)");
    const before = await everything();
    expect((await line.undo(added.id)).refused.why).toContain("It would also change other rows of lines");
    expect(await everything()).toEqual(before);
    await postgres.query("DELETE FROM lines WHERE of = 500");
    expect((await line.undo(added.id)).undone).toHaveLength(1);
  });

  test("a migration is read from the catalogue, while another session holds its table", async () => {
    const holder = postgres
      .query("BEGIN; LOCK TABLE orders, lines IN EXCLUSIVE MODE; SELECT pg_sleep(60)")
      .catch(() => {});
    await expect
      .poll(() => count("pg_locks WHERE mode = 'ExclusiveLock' AND relation = 'lines'::regclass"), PATIENTLY)
      .toBe(1);
    const { id, impact, remote } = await line.previewed(
      sql("ALTER TABLE orders DROP COLUMN note; DROP TABLE lines; CREATE INDEX ON orders (status)"),
    );
    expect(impact.summary).toBe(
      "Drops the column orders.note with 12 values and drops the table lines with 300 rows, in the database shop. Cannot be undone",
    );
    expect(remote.map(({ note }) => note)).toEqual(
      expect.arrayContaining(["its lock blocks reads and writes (ACCESS EXCLUSIVE)", "its lock blocks writes (SHARE)"]),
    );
    expect((await line.propose(sql("DELETE FROM orders WHERE id = 1"))).execution.unmeasured).toContain("lock timeout");
    await postgres.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'BEGIN; LOCK%'");
    await holder;
    expect([(await line.approve(id)).state, await count("pg_class WHERE relname = 'lines'")]).toEqual(["succeeded", 0]);
    expect((await line.undo(id)).refused.why).toContain("stands, since that has no undo: Drops the column");
  });

  test("what cannot run is refused unasked, and what cannot be in a transaction runs", async () => {
    for (const [statement, why] of [
      ["DELETE FROM order_lines WHERE id = 1", 'relation "order_lines" does not exist'],
      ["INSERT INTO orders (id) VALUES (1)", "duplicate key"],
      ["UPDATE lines SET cents = (SELECT email::int FROM orders WHERE id = 1) WHERE id = 1", 'integer: "[REDACTED]"'],
      ["CREATE INDEX CONCURRENTLY ON missing (id)", "missing does not exist"],
      ["DELETE FROM lines WHERE id = 1; VACUUM lines", "cannot be in a transaction"],
      ["DELETE FROM lines WHERE id = 1; COMMIT; DELETE FROM lines", "share one transaction"],
      ["ALTER TABLE lines DROP COLUMN nope", "has no column nope"],
      ["ALTER TYPE mood ADD VALUE 'glad'; SELECT 'glad'::mood", "new value cannot be used"],
      ["DELETE FROM lines WHERE id = $1", "there are 0 parameters"],
    ]) {
      const { state, next, approval } = await line.propose(sql(statement));
      expect([state, approval, next]).toEqual(["failed", undefined, expect.stringContaining(why)]);
    }
    const { impact } = await line.apply(sql("CREATE INDEX CONCURRENTLY by_status ON orders (status)"));
    expect([impact.summary, await count("pg_index WHERE indexrelid = 'by_status'::regclass AND indisvalid")]).toEqual([
      "Changes the schema, in the database shop. Cannot be undone",
      1,
    ]);
  });

  test("a trigger that acts outside the transaction is not fired by a preview", async () => {
    await postgres.query(`CREATE SEQUENCE calls; CREATE FUNCTION tell() RETURNS bigint LANGUAGE sql AS 'SELECT setval(''calls'', 99)';
      CREATE FUNCTION gone() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM tell(); RETURN OLD; END $$;
      CREATE TRIGGER gone AFTER DELETE ON lines FOR EACH ROW EXECUTE FUNCTION gone()`);
    const { id, execution } = await line.propose(sql("DELETE FROM orders WHERE id <= 20"));
    expect([execution.unmeasured, await count("calls WHERE last_value = 99")]).toEqual([
      expect.stringContaining("It reaches tell"),
      0,
    ]);
    expect(await line.approve(id)).toMatchObject({ state: "pending", reasons: [{ rule: "execution.max_rows" }] });
    expect([(await line.approve(id)).state, await count("orders")]).toEqual(["succeeded", 80]);
  });

  test("psql -c and -f are previewed on a database that the policy names, and masked columns stay hidden", async () => {
    writeFiles(line.stack.workspace, {
      "db/fix.sql":
        "\ufeff-- tidy\r\n\\set ON_ERROR_STOP on\r\nBEGIN;\r\nTRUNCATE lines RESTART IDENTITY;\r\nCOMMIT;\r\n",
    });
    const before = await everything();
    const file = await line.apply(`cd db && psql ${postgres.url} -f fix.sql 2>&1 | tail -n 1`);
    expect([file.impact.summary, file.result.stdout]).toEqual([
      "Deletes 300 rows in lines, in the database shop",
      "TRUNCATE TABLE\n",
    ]);
    await line.undo(file.id);
    expect([await everything(), await postgres.query("SELECT nextval('lines_id_seq')")]).toEqual([
      before,
      [{ nextval: "301" }],
    ]);
    expect((await line.previewed(`psql ${postgres.url} < db/fix.sql`)).impact.deleted).toBe(300);
    const { result } = await line.apply(
      `psql ${postgres.url} -c "DELETE FROM lines WHERE id < 3 RETURNING id, 'x' AS mark"`,
    );
    expect(result.stdout).toBe(" id | mark \n----+------\n  1 | x\n  2 | x\n(2 rows)\n\nDELETE 2\n");

    const read = "SELECT id, email AS a, upper(email) AS b, to_json(o) AS c FROM orders o WHERE id = 1";
    expect((await line.propose(`psql ${postgres.url} -Atc "${read}"`)).result.stdout).toBe(
      "1|[REDACTED]|[REDACTED]|[REDACTED]\n",
    );
    await postgres.query("UPDATE orders SET note = '' WHERE id = 1");
    await postgres.query(
      "CREATE VIEW contacts AS SELECT id, email AS address FROM orders; CREATE VIEW more AS SELECT * FROM contacts",
    );
    for (const query of [
      "SELECT * FROM more",
      "SELECT was FROM history",
      "SELECT max(email) AS count FROM orders",
      "SELECT lower(b) FROM orders o(a, b)",
      "SELECT id, lower(address) FROM contacts",
    ])
      expect((await line.propose(sql(query))).result.stdout).toMatch(/^(?!.*buyer).*REDACTED/s);
    expect((await line.propose(`psql ${postgres.url} -c "TABLE orders" | tee out.txt`)).result.stdout).toMatch(
      /^(?!.*buyer).*REDACTED/s,
    );
    expect((await line.propose(`psql ${postgres.url} --csv -c "TABLE orders"`)).next).toContain("has masked columns");
    const other = await line.propose(`psql ${postgres.url}x -c "DELETE FROM lines"`);
    expect([other.state, other.execution.unmeasured]).toEqual([
      "pending",
      expect.stringContaining("not among the policy's"),
    ]);
  });

  test("an allowed write runs once, and a session is undone after its agent has been stopped", async () => {
    const { token } = await addHttpAgent(line.stack, "trusted");
    const before = await everything();
    for (const action of [
      sql("INSERT INTO orders (note) VALUES ('new')"),
      "echo note > notes.txt",
      sql("UPDATE orders SET note = 'newer' WHERE id > 99"),
    ])
      expect((await line.propose(action, { session: "work" }, token)).state).toBe("succeeded");
    expect(await count("orders WHERE id = 101")).toBe(1);
    await line.stack.cli("stop", "--agent", "trusted");
    expect((await line.as("operator", "POST", "/v1/sessions/work/undo", {})).undone).toHaveLength(3);
    expect(await everything()).toEqual(before);
  });

  test("psql with an option that has no preview is no way round the row limit", async () => {
    const { token } = await addHttpAgent(line.stack, "trusted-too");
    const { state, reasons } = await line.propose(
      `psql ${postgres.url.replace(/postgres$/, "plain")} --csv -c "DELETE FROM lines"`,
      {},
      token,
    );
    expect([state, reasons[0].rule]).toEqual(["pending", "execution.preview"]);
  });

  test("an operator's undo is one approval, on a route that needs two", async () => {
    const { token } = await addHttpAgent(line.stack, "paired");
    const [ana, ben] = [await addPerson(line.stack, "ana"), await addPerson(line.stack, "ben")];
    const olga = await addPerson(line.stack, "olga", { roles: ["operator"] });
    const { id } = await line.propose(sql("DELETE FROM lines WHERE id <= 5"), {}, token);
    for (const person of [ana, ben]) await person.approve(id);
    await line.outcome(id);
    const { waiting } = (await olga.http("POST", `/v1/proposals/${id}/undo`, {})).body;
    expect(await ana.read(waiting.request)).toMatchObject({
      needed: 1,
      impact: "Adds 5 rows in lines, in the database shop",
    });
    expect((await line.stack.http(token, "POST", `/v1/proposals/${waiting.request}/cancel`, {})).body.state).toBe(
      "pending",
    );
    expect([(await line.undo(id)).waiting, await count("lines")]).toEqual([waiting, 295]);
    await ana.approve(waiting.request);
    expect([(await line.outcome(waiting.request)).state, await count("lines")]).toEqual(["succeeded", 300]);
  });

  test("an executor that is killed in mid-write ends as unknown, with nothing committed", async () => {
    await postgres.query(`CREATE TABLE pause (seconds float); INSERT INTO pause VALUES (0);
      CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(seconds) FROM pause; RETURN NULL; END $$;
      CREATE TRIGGER slow AFTER DELETE ON lines EXECUTE FUNCTION slow()`);
    const before = await everything();
    const { id } = await line.previewed(sql("DELETE FROM lines WHERE id <= 5"));
    await postgres.query("UPDATE pause SET seconds = 60");
    await line.vote(id);
    await expect.poll(() => count("pg_stat_activity WHERE wait_event = 'PgSleep'"), PATIENTLY).toBe(1);
    await line.executor.stop("SIGKILL");
    await line.restartExecutor();
    expect([(await line.outcome(id)).state, await everything()]).toEqual(["unknown", before]);
    expect((await line.undo(id)).error.message).toContain("nothing to undo");
  });
});
