import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import {
  agentsBucket,
  chainBucket,
  eventsQueue,
  Keyring,
  requestAsAgent,
  secretsFor,
  streamOf,
  toEventLines,
} from "#bus";
import { newEvent } from "#protocol";
import { eventsOf, everydayAct, seeded } from "../bench/audit/fleet.ts";
import { end, Rig } from "../bench/audit/rig.ts";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { loadRootSecrets } from "../packages/cli/src/local/root-secrets.ts";
import { trim } from "../services/audit/src/chain/retention.ts";
import { ChainWriter } from "../services/audit/src/chain/writer.ts";
import { Database } from "../services/audit/src/clickhouse/database.ts";
import { migrate } from "../services/audit/src/clickhouse/migrations.ts";
import { ClickHouseFront } from "./support/clickhouse-front.ts";
import { PATIENTLY } from "./support/stack.ts";

let rig: Rig;
beforeEach(async () => {
  rig = await Rig.start();
});
afterEach(() => rig.stop());

const random = seeded(3);
const someEvents = () => eventsOf(everydayAct("a", Date.now(), random));
const sql = (query) => rig.ask("sql", { query });
/** A question makes the service write at once. Its answer may never come. */
const hurry = () => void rig.ask("alerts").catch(() => undefined);
const drained = () => expect.poll(() => hurry() ?? rig.backlog(), PATIENTLY).toBe(0);
const revision = async () => (await (await rig.bus.store(chainBucket)).entry("head")).revision;

/** Records events, some of them twice, until the returned function is called. It gives the acknowledged ids. */
function load() {
  const acknowledged = [];
  let going = true;
  const work = (async () => {
    while (going && acknowledged.length < 60_000) {
      const events = Array.from({ length: 8 }, someEvents).flat();
      await rig.bus.record(...events);
      acknowledged.push(...events.map(({ id }) => id));
      if (random() < 0.1) await rig.bus.record(...events.slice(1), ...events.slice(0, 2));
      if (random() < 0.2) hurry();
      await sleep(25);
    }
  })();
  return async () => {
    going = false;
    await work;
    return acknowledged;
  };
}

async function expectExactly(acknowledged) {
  // What a killed service held would otherwise come again only after eight seconds.
  await rig.bus.manager.consumers.update(streamOf(eventsQueue), "default", { ack_wait: 1e9 });
  await drained();
  const stored = await sql("SELECT id FROM events WHERE type != 'alert'");
  expect(acknowledged.length).toBeGreaterThan(100);
  expect(stored.map(({ id }) => id).sort()).toEqual(acknowledged.sort());
  expect(await rig.ask("verify")).toMatchObject({ ok: true, unsigned: 0 });
}

test("after kill -9 under load, the embedded record holds exactly the acknowledged events", async () => {
  const stop = load();
  for (let kills = 0; kills < 4; kills++) {
    const service = await rig.serve("audit");
    const before = await revision();
    await expect.poll(revision, { ...PATIENTLY, interval: 10 }).toBeGreaterThan(before);
    await sleep(Math.random() * 300);
    await end(service, "SIGKILL");
  }
  const acknowledged = await stop();
  await rig.serve("audit");
  await expectExactly(acknowledged);
});

describe("over HTTP", () => {
  let front: ClickHouseFront;
  let env: Record<string, string>;
  beforeEach(async () => {
    front = new ClickHouseFront(join(rig.folder, "server"));
    env = await front.listen();
  });
  afterEach(() => front.close());

  async function openWriter() {
    const database = await Database.open(env, rig.stateDir, "writing");
    await migrate(database);
    const { keys } = await secretsFor(await loadRootSecrets(rig.stateDir), "audit");
    const heads = await rig.bus.store(chainBucket);
    return { database, heads, writer: new ChainWriter(database, heads, new Keyring(keys)) };
  }

  test("replicas write one chain, through lost replies and a kill", async () => {
    const [first] = await Promise.all([rig.serve("audit", env), rig.serve("audit", env)]);
    const stop = load();
    front.state = "forgetful";
    await expect.poll(() => front.lostReplies, PATIENTLY).toBeGreaterThan(2);
    front.state = "up";
    await expect.poll(revision, PATIENTLY).toBeGreaterThan((await revision()) + 2);
    await end(first, "SIGKILL");
    await sleep(500);
    await expectExactly(await stop());
  });

  test("decisions go on while ClickHouse is down, stop when the backlog is full, and resume", async () => {
    front.state = "down";
    const port = String(await freePort());
    const readiness = async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).status;
    const watched = { ...env, HOLDPOINT_METRICS_PORT: port };
    const saidReady = vi.fn();
    rig.serve("audit", watched).then(saidReady);
    await Promise.all([rig.serve("policy"), rig.serve("classifier")]);
    await expect.poll(readiness, PATIENTLY).toBe(503);
    await (await rig.bus.store(agentsBucket)).put("a", { name: "a" });
    let refusals = 0;
    const allowed = [];
    const propose = () =>
      requestAsAgent(rig.bus, "a", "propose", { action: { kind: "shell", command: "pwd" } }).then(
        (status) => allowed.push(status),
        (error) => (/audit backlog is full/.test(error.message) ? void refusals++ : Promise.reject(error)),
      );
    // This NATS is new, and only the record can show that it has lost nothing.
    await expect(propose()).rejects.toThrow(/until Holdpoint has compared/);
    await expect(rig.ask("chain")).rejects.toThrow(/Cannot reach ClickHouse/);
    expect(saidReady).not.toHaveBeenCalled();
    front.state = "up";
    await drained();
    await expect.poll(readiness, PATIENTLY).toBe(200);
    await expect.poll(() => saidReady, PATIENTLY).toHaveBeenCalled();

    await expect.poll(() => propose().catch(() => 0), PATIENTLY).toBe(1);

    front.state = "down";
    expect(await propose()).toBe(2);
    await rig.bus.manager.streams.update(streamOf(eventsQueue), { max_bytes: 200_000 });
    const fullness = async () => (await rig.bus.manager.streams.info(streamOf(eventsQueue))).state.bytes / 200_000;
    while ((await fullness()) < 0.9) await propose();
    await expect.poll(readiness, PATIENTLY).toBe(503);
    await sleep(500);
    const waiting = await rig.backlog();
    expect([await propose(), await propose(), await rig.backlog()]).toEqual([undefined, undefined, waiting]);

    front.state = "up";
    await drained();
    await expect.poll(propose, PATIENTLY).toBeGreaterThan(0);
    const stored = await sql("SELECT proposal_id FROM decisions WHERE verdict = 'allow'");
    expect(stored.map((row) => row.proposal_id).sort()).toEqual(allowed.map(({ id }) => id).sort());
    expect(
      await sql("SELECT agent, JSONExtractInt(data, 'count') AS n FROM events WHERE type = 'refused' AND n > 0"),
    ).toEqual([{ agent: "a", n: refusals }]);
  });

  test("the writer survives a token without its rows, large batches and a NATS that has forgotten", async () => {
    const { database, heads, writer } = await openWriter();
    const count = async () => (await database.one("SELECT count() AS n FROM holdpoint.chain")).n;
    const alert = (id, message = "") =>
      toEventLines([newEvent({ type: "alert", data: { kind: "k", message } }, {}, id)])[0];

    // What a crash between ClickHouse's noting the token and its committing the rows leaves behind.
    const insert = database.insert.bind(database);
    database.insert = async (_target, _lines, token) => {
      database.insert = insert;
      await insert({ table: "holdpoint.chain", columns: ["seq"] }, Buffer.from("[999]"), token);
      await database.command("DELETE FROM holdpoint.chain WHERE seq = 999");
      throw new Error("crashed");
    };
    await expect(writer.append([alert("it's \\ one")])).rejects.toThrow("crashed");
    expect([await writer.append([alert("it's \\ one")]), await count()]).toEqual([0, 1]);

    const early = await heads.get("head");
    const noise = () => Array.from({ length: 50_000 }, () => Math.random().toString(36).slice(2)).join("");
    expect(await writer.append(["a", "b", "c", "d"].map((id) => alert(id, noise())))).toBe(4);
    await heads.put("head", early);
    await rig.serve("audit", env);
    expect(await sql("SELECT seq FROM alerts WHERE kind = 'chain_recovered'")).toEqual([{ seq: 6 }]);
    expect(await rig.ask("verify")).toMatchObject({ ok: true, events: 6 });
    await database.close();
  });

  test.each(["succeeds", "fails"])("a batch that is made ready while an insert %s doubles nothing", async (outcome) => {
    const { database, writer } = await openWriter();
    const [first, second] = [toEventLines(someEvents()), toEventLines(someEvents())];
    const [insert, select] = [database.insert.bind(database), database.select.bind(database)];
    // The insert is held until the next batch has been looked up, and so has not been found.
    database.insert = async (...given) => {
      database.insert = insert;
      await new Promise((lookedUp) => {
        database.select = (...query) => select(...query).finally(lookedUp);
      });
      if (outcome === "fails") throw new Error("refused");
      return insert(...given);
    };
    let next: Promise<number>;
    const onInsert = () => {
      next = writer.append([...first.slice(1), ...second]);
    };
    const added = await writer.append(first, { onInsert }).catch((error) => error.message);
    expect([added, await next]).toEqual([outcome === "fails" ? "refused" : first.length, second.length]);
    await rig.serve("audit", env);
    expect(await rig.ask("verify")).toMatchObject({ ok: true, events: first.length + second.length });
    await database.close();
  });

  test("retention drops whole months, but no changed one, and a witness gets the checkpoints", async () => {
    const { database, writer } = await openWriter();
    const four = () => toEventLines(someEvents().slice(0, 3).concat(someEvents()[0]));
    for (const time of ["2020-01-15", "2020-02-15", new Date()]) await writer.append(four(), { now: new Date(time) });
    const witnessed = [];
    const witness = createServer(async (request, response) => {
      witnessed.push({ token: request.headers.authorization, signed: JSON.parse(await text(request)) });
      response.end();
    });
    await once(witness.listen(0, "127.0.0.1"), "listening");
    const retaining = {
      ...env,
      HOLDPOINT_AUDIT_RETENTION_DAYS: "90",
      HOLDPOINT_CHECKPOINT_URL: `http://127.0.0.1:${witness.address().port}/`,
      HOLDPOINT_CHECKPOINT_TOKEN: "witness-token",
    };
    const rename = (agent) =>
      database.command(
        `ALTER TABLE holdpoint.chain UPDATE agent = '${agent}' WHERE seq = 2 SETTINGS mutations_sync = 1`,
      );

    await rename("b");
    const refusing = await rig.serve("audit", retaining);
    await expect.poll(() => sql("SELECT kind FROM alerts"), PATIENTLY).toEqual([{ kind: "chain_broken" }]);
    expect(await rig.ask("verify")).toMatchObject({ fault: "edited", at: 2 });
    expect(await rig.ask("chain")).toMatchObject({ first: 1, verified: { ok: false } });
    await end(refusing, "SIGTERM");

    await rename("a");
    // Trusting this row's number would move the signed start past the whole record.
    await database.command("INSERT INTO holdpoint.chain (seq, recorded) VALUES (1000000000, '2019-01-01 00:00:00')");
    expect(await trim({ database, writer, keepCheckpoint: async () => {} }, new Date())).toMatchObject({
      fault: "inserted",
    });
    await database.command("ALTER TABLE holdpoint.chain DROP PARTITION 201901");
    // Nothing goes that a collector has yet to take.
    await trim({ database, writer, keepCheckpoint: async () => {}, sentThrough: 1 }, new Date());
    expect(await database.one("SELECT min(seq) AS first FROM holdpoint.chain")).toEqual({ first: 1 });
    await rig.serve("audit", retaining);
    await expect.poll(() => rig.ask("chain"), PATIENTLY).toMatchObject({ first: 9 });
    const checkpoints = witnessed.map(({ signed }) => signed);
    expect(await rig.ask("verify", { checkpoints })).toMatchObject({ ok: true, first: 9, events: 7 });
    expect(witnessed.at(-1).token).toBe("Bearer witness-token");
    expect(readFileSync(join(rig.stateDir, "audit/checkpoints.jsonl"), "utf8")).toContain(checkpoints.at(-1).signature);

    await database.command("ALTER TABLE holdpoint.chain DROP PARTITION ALL");
    expect(await rig.ask("verify")).toMatchObject({ ok: false, fault: "cut_off", at: 9 });
    witness.close().closeAllConnections();
    await database.close();
  });

  test("a wrong password is named", async () => {
    const wrong = { ...env, HOLDPOINT_CLICKHOUSE_PASSWORD: "wrong" };
    await expect(rig.serve("audit", wrong)).rejects.toThrow(/Authentication failed.*HOLDPOINT_CLICKHOUSE_USER/s);
  });
});
