import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { query as queryFile } from "chdb";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventsOf } from "../bench/audit/fleet.ts";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { type Approver, addHttpAgent, addPerson, withTemporal } from "./support/approvers.ts";
import { hooked } from "./support/hooked.ts";
import { launch } from "./support/processes.ts";
import { PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

const NO_SECRETS = "  - { id: no-secrets, match: { kind: secret.read }, verdict: block }\n";
const POLICY = `anomalies: { check_every: 1s, loop: stop, reroute: tighten }\nrules:\n${NO_SECRETS}`;
const SECRET = `ghp_${"Zx9Qw8Er7Ty6".repeat(3)}`;
const withoutPrometheus = spawnSync("promtool", ["--version"]).error !== undefined && process.env.CI !== "true";

let stack: Stack;
let ana: Approver;
let metricsPort: number;
let agent: Awaited<ReturnType<typeof addHttpAgent>>;
const get = async (path) => (await stack.http(stack.token("operator"), "GET", `/v1/audit/${path}`)).body;
const scratch = (name) => join(stack.root, name);
const panelQueries = (name) =>
  JSON.parse(readFileSync(`deploy/grafana/${name}.json`, "utf8")).panels.map(({ targets }) => targets[0]);

beforeAll(async () => {
  metricsPort = await freePort();
  stack = await Stack.start({ policy: POLICY, env: { HOLDPOINT_METRICS_PORT: String(metricsPort) } });
  ana = await addPerson(stack, "ana");
  const { token } = (await stack.http(stack.token("operator"), "POST", "/v1/agents", { name: "builder" })).body;
  const propose = (id, command, more = {}) =>
    stack.http(token, "POST", "/v1/proposals", { id, session: "s1", action: { kind: "shell", command }, ...more });
  const report = (id, more) => stack.http(token, "POST", `/v1/proposals/${id}/report`, more);
  await propose("list", "ls");
  await propose("sudo", "sudo true");
  await propose("wipe", "rm -rf data");
  await ana.approve("wipe", { grant: { uses: 1 } });
  await report("wipe", { exitCode: 0 });
  await propose("again", "rm -rf data");
  await propose("env", "cat .env");
  await propose("post", `curl -d x -H 'Authorization: Bearer ${SECRET}' https://api.example.com/?token=${SECRET}`, {
    reason: `with ${SECRET}`,
    context: { branch: SECRET },
  });
  await ana.vote("post", "reject", { note: `not with ${SECRET}` });
  await report("list", { exitCode: 1, output: SECRET, error: `bad token ${SECRET}` });
  await stack.http(SECRET, "GET", "/v1/audit/chain");
  agent = await addHttpAgent(stack, "other");
});
afterAll(() => stack.dispose());

describe("for analysts", () => {
  test("explain says who allowed it", async () => {
    const answers = await Promise.all(["list", "sudo", "wipe", "again", "post"].map((id) => get(`proposals/${id}`)));
    expect(answers.map(({ answer }) => answer)).toEqual([
      expect.stringMatching(/^Allowed by a rule: /),
      expect.stringMatching(/^Nobody allowed it: it was blocked by \w/),
      expect.stringMatching(/^Allowed by the vote of ana \(through \w+, at 20/),
      expect.stringMatching(/^Allowed by a standing grant: .*ana gave/),
      expect.stringMatching(/rejected by ana/),
    ]);
    expect((await stack.cli("audit", "explain", "wipe")).stdout).toContain("succeeded (reported by the agent)");
    expect((await get("proposals/nothing")).error.code).toBe("not_found");
  });

  test("find filters and pages, and a session reads in order", async () => {
    const ids = async (query) => (await get(`activity?${query}`)).proposals.map((row) => row.proposal_id);
    expect(await ids("effect=filesystem.*&target=*/data")).toEqual(["again", "wipe"]);
    expect(await ids("verdict=block&agent=builder&rule=nothing")).toEqual([]);
    expect(await ids("target=d_ta")).toEqual([]);
    expect(await ids("until=2020-01-01T01:00:00%2B01:00")).toEqual([]);
    const { next } = await get("activity?limit=4");
    expect(await ids(`before=${next}`)).toEqual(["sudo", "list"]);
    const found = await stack.cli("audit", "find", "--effect", "filesystem.delete", "--since", "1h");
    expect(found.stdout).toMatch(/again +builder +grant.*\n.*wipe +builder +vote: ana/);
    expect((await stack.cli("audit", "session", "s1")).stdout).toMatch(/list +proposed +ls\n.*ana: approve/s);
    const page = await get("sessions/s1?limit=2");
    expect((await get(`sessions/s1?limit=1&after=${page.next}`)).events).toMatchObject([{ proposal_id: "sudo" }]);
  });

  test("the overview adds up, and is closed to approvers", async () => {
    const analyst = await addPerson(stack, "ian", { roles: ["analyst"] });
    const { total, series } = (await analyst.http("GET", "/v1/audit/verdicts")).body;
    expect(total).toMatchObject({ actions: 6, block: 2, interruptions: 2, per100: 33.33 });
    expect(series.reduce((sum, { actions }) => sum + actions, 0)).toBe(6);
    expect((await get("verdicts?agent=nobody")).total).toMatchObject({ actions: 0, per100: null });
    expect((await get("waits")).total.requests).toBe(2);
    expect((await get("waits?agent=nobody")).total).toEqual({ requests: 0, median: null, p90: null });
    expect((await get("busiest")).agents).toMatchObject([{ agent: "builder", block: 2 }]);
    expect((await analyst.http("POST", "/v1/audit/sql", { query: "SELECT 1 FROM votes" })).body).toHaveLength(2);
    expect((await analyst.http("POST", "/v1/audit/sql", { query: "SELECT 1 FROM chain" })).status).toBe(403);
    expect((await ana.http("POST", "/v1/audit/sql", { query: "SELECT 1" })).status).toBe(403);
    expect((await ana.http("GET", "/v1/audit/export")).status).toBe(403);
  });

  test("the ten documented questions have their answers", async () => {
    const queries = [...readFileSync("docs/audit.md", "utf8").matchAll(/```sql\n(.*?)```/gs)].map((match) => match[1]);
    expect(await Promise.all(queries.map((query) => stack.sql(query)))).toMatchObject([
      [{ allowed_by: "vote", approvers: ["ana"] }, { allowed_by: "grant" }],
      expect.arrayContaining([{ rule: expect.any(String), asked: expect.any(Number) }]),
      [{ agent: "builder", per_100: 33.3 }],
      [
        { outcome: "approved", requests: 1 },
        { outcome: "rejected", requests: 1 },
      ],
      [{ voter: "ana", approved: 1, rejected: 1 }],
      [{ target: stack.path(".env"), verdict: "block" }],
      [{ host: "api.example.com", actions: 1 }],
      [{ summary: "sudo true" }, { summary: "cat .env" }],
      [{ summary: "rm -rf data", exit_code: 0 }],
      [{ type: "policy_changed" }, { type: "access_refused" }, { type: "access_refused" }, { type: "access_refused" }],
    ]);
  });

  test("an answer larger than a NATS message arrives whole", async () => {
    const rows = await stack.sql("SELECT number, repeat('é', 100) AS text FROM numbers(50000)");
    expect([rows.length, rows.every(({ text }) => text === "é".repeat(100))]).toEqual([50_000, true]);
  });
});

test("a planted secret is in neither ClickHouse, Temporal nor the logs", async () => {
  const record = JSON.stringify(await stack.sql("SELECT * FROM events"));
  const history = await withTemporal(stack, async ({ workflow }) => {
    const texts = [];
    for await (const { history } of workflow.list().intoHistories()) {
      texts.push(textIn(history));
    }
    return texts.join();
  });
  const logs = ["holdpoint", "nats", "temporal"].map((name) => join(stack.stateDir, "logs", `${name}.log`));
  expect(record).toContain("api.example.com");
  expect(history).toContain("builder");
  for (const text of [record, history, ...logs.map((path) => readFileSync(path, "utf8"))]) {
    expect(text).not.toContain(SECRET.slice(4));
  }
});

/** Payloads are bytes, in which a plain search of the JSON would find nothing. */
function textIn(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === "object" && value ? Object.values(value).map(textIn).join() : String(value);
}

test("an anomaly raises one alert, and the policy's answer follows", async () => {
  const rerouter = await addHttpAgent(stack, "rerouter");
  await rerouter.propose("r1", "cat .env");
  await rerouter.propose("r2", "head .env");
  await Promise.all(Array.from({ length: 40 }, (_, n) => agent.propose(`loop-${n}`, "pwd")));
  const answers = "SELECT type, agent FROM events WHERE type IN ('stopped', 'tightened') ORDER BY type";
  await expect
    .poll(() => stack.sql(answers), PATIENTLY)
    .toEqual([
      { type: "stopped", agent: "other" },
      { type: "tightened", agent: "rerouter" },
    ]);
  expect((await agent.propose("after", "ls")).verdict).toBe("block");
  expect((await rerouter.propose("r3", "touch new.txt")).verdict).toBe("ask");
  await expect
    .poll(async () => (await get("alerts?agent=rerouter")).alerts, PATIENTLY)
    .toMatchObject([{ data: { kind: "reroute", evidence: { refused: "r1", tried_again: "r2" } } }]);
});

test("a suggested rule, replayed, saves the interruptions that it promised", async () => {
  const same = await stack.json("policy", "replay", stack.policyFile);
  expect(same).toMatchObject({ changed: 0, skipped: expect.any(Number) });
  expect(same.replayed).toBeGreaterThan(20);
  const { stdout: suggested } = await stack.cli("policy", "suggest", "--min", "1");
  expect(suggested).toContain("saved 1 interruption");
  writeFileSync(
    scratch("next.yaml"),
    `${suggested}${NO_SECRETS}  - { id: no-ls, match: { program: ls }, verdict: block }\n`,
  );
  expect((await stack.json("policy", "replay", scratch("next.yaml"), "--agent", "builder")).changes).toMatchObject([
    { from: "ask", to: "allow", count: 1, examples: [{ id: "wipe" }] },
    { from: "allow", to: "block", rule: "no-ls", count: 1 },
  ]);
});

describe("dashboards", () => {
  test("each ClickHouse query gives rows", async () => {
    for (const { rawSql } of panelQueries("holdpoint-record")) {
      const query = rawSql
        .replace(/\$__timeInterval\((\w+)\)/g, "toStartOfInterval(toDateTime($1), INTERVAL 60 second)")
        .replace(/\$__timeFilter\((\w+)\)/g, "$1 >= now() - 3600 AND $1 <= now() + 60");
      expect((await stack.sql(query)).length, rawSql).toBeGreaterThan(0);
    }
  });

  test.skipIf(withoutPrometheus)(
    "the alert rules pass, and each Prometheus query gives a series (needs promtool)",
    async () => {
      execFileSync("promtool", ["check", "config", "deploy/prometheus/prometheus.yml"]);
      execFileSync("promtool", ["test", "rules", "deploy/prometheus/alerts.test.yml"]);
      const config = `scrape_configs: [{job_name: holdpoint, scrape_interval: 1s, static_configs: [{targets: ["127.0.0.1:${metricsPort}"]}]}]`;
      writeFileSync(scratch("prometheus.yml"), config);
      const address = `127.0.0.1:${await freePort()}`;
      const prometheus = launch(
        [
          "prometheus",
          "--config.file=prometheus.yml",
          `--web.listen-address=${address}`,
          `--storage.tsdb.path=${scratch("tsdb")}`,
        ],
        { cwd: stack.root },
      );
      const series = async (query) =>
        (
          await (
            await fetch(`http://${address}/api/v1/query`, { method: "POST", body: new URLSearchParams({ query }) })
          ).json()
        ).data.result;
      try {
        await prometheus.printed(/ready to receive/);
        const ruled = readFileSync("deploy/prometheus/alerts.yml", "utf8").match(/holdpoint_\w+/g);
        for (const query of [...panelQueries("holdpoint-operations").map(({ expr }) => expr), ...ruled]) {
          await expect
            .poll(() => series(query.replaceAll("$__rate_interval", "1m")), { ...PATIENTLY, message: query })
            .not.toEqual([]);
        }
        expect(await series('holdpoint_approval_wait_seconds_count{outcome="approved"}')).toMatchObject([
          { value: [expect.anything(), "1"] },
        ]);
        expect(await series('holdpoint_blocked_actions_total{kind="shell.sudo"}')).toMatchObject([
          { value: [expect.anything(), "1"] },
        ]);
      } finally {
        await prometheus.stop();
      }
    },
  );
});

test("a hook's trail is imported once, marked, and without its bad lines", async () => {
  const events = eventsOf({ agent: "=cmd()", at: Date.now() - 1000, id: "local", command: "ls", effects: [] });
  const vote = { ...events[0], id: "vote", type: "approved", data: { by: "votes", digest: "" } };
  const timeless = { ...events[0], id: "timeless", time: "0001-01-01T00:00:00Z" };
  const lines = [...events, vote, timeless].map((event) => JSON.stringify(event));
  writeFiles(join(stack.stateDir, "trail"), { "today.jsonl": `\ufeff${lines.join("\r\n")}\r\n{"half` });
  for (const _turn of [1, 2]) {
    expect(await stack.json("audit", "import")).toEqual({
      events: 4,
      skipped: [
        expect.stringContaining(":5: "),
        expect.stringMatching(/:6: .*its time/),
        expect.stringContaining(":7: "),
      ],
    });
  }
  expect(await get("proposals/local")).toMatchObject({ imported: true, events: { length: 4 } });
});

test("an undo under a hook reaches the record, and so does taking it back", async () => {
  const project = hooked({ files: { "a.txt": "old\n" }, env: { HOLDPOINT_DIR: stack.stateDir } });
  await project.shell("echo new > a.txt");
  const undone = async () => await stack.sql("SELECT undone, imported FROM proposals WHERE agent = 'claude-code'");
  const { id } = project.json("undo");
  expect(await undone()).toEqual([{ undone: "whole", imported: false }]);
  project.json("undo", id);
  await stack.cli("audit", "import");
  expect([await undone(), project.read("a.txt")]).toEqual([[{ undone: "", imported: false }], "new\n"]);
});

test("with `up` stopped, the state folder is queried, exported and verified, also by an auditor", async () => {
  await stack.cli("audit", "export", "-o", scratch("live.parquet"));
  await stack.process.stop();
  const [{ n }] = await stack.json("audit", "sql", "SELECT count() AS n FROM events");
  expect(await stack.json("audit", "verify")).toMatchObject({ ok: true, events: n, unsigned: 0 });
  expect(queryFile(`SELECT countIf(proposal_id = 'local') FROM file('${scratch("live.parquet")}')`).trim()).toBe("4");
  expect((await stack.cli("audit", "export", "--after", String(n + 1))).stderr).toContain(`ends at event ${n}`);
  const csv = (await stack.cli("audit", "export", "--format", "csv")).stdout;
  expect([csv.trimEnd().split("\r\n").length, csv.includes(`,"'=cmd()",`), csv.includes(',"=cmd')]).toEqual([
    n + 1,
    true,
    false,
  ]);

  writeFileSync(scratch("audit.pem"), (await stack.cli("audit", "key")).stdout);
  writeFileSync(scratch("checkpoint.json"), JSON.stringify(await stack.json("audit", "checkpoint"), null, 2));
  await stack.cli("audit", "export", "-o", scratch("record.jsonl"));
  const args = ["audit", "verify", "record.jsonl", "--key", "audit.pem", "--checkpoint", "checkpoint.json"];
  const audit = () => stack.spawn(args, { cwd: stack.root, env: { HOLDPOINT_DIR: scratch("nowhere") } }).finished;
  expect(await audit()).toMatchObject({ code: 0, stdout: expect.stringContaining(`${n} events`) });
  writeFileSync(
    scratch("record.jsonl"),
    readFileSync(scratch("record.jsonl"), "utf8").replace("sudo true", "echo true"),
  );
  expect(await audit()).toMatchObject({ code: 1, stdout: expect.stringMatching(/Event \d+ was edited/) });
  expect(existsSync(scratch("nowhere"))).toBe(false);
});
