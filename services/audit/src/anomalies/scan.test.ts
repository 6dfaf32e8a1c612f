import { afterAll, expect, test } from "vitest";
import { eventsOf, everydayAct, seeded } from "../../../../bench/audit/fleet.ts";
import { openRecord } from "../../../../test/support/audit-record.ts";
import { DETECTORS } from "./detectors.ts";
import { FIRST_SCAN, scanOnce } from "./scan.ts";

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const TODAY = Date.parse("2026-03-04T09:00:00Z");
const PLANTED = TODAY + 70 * MINUTE;
const random = seeded(7);
const record = await openRecord();
afterAll(() => record.close());

const times = (count, start, step) => Array.from({ length: count }, (_, index) => start + index * step);
const act = (agent, at, command, kind, target, more = {}, effect = {}) => ({
  agent,
  at,
  command,
  effects: [{ kind, target, ...effect }],
  ...more,
});
const read = (agent, at) => act(agent, at, `cat f${at}`, "filesystem.read", `/work/app/f${at}`, {}, { risk: "safe" });
const blocked = (agent, at) => act(agent, at, `sudo x${at}`, "shell.sudo", "sudo", { verdict: "block" });
const poll = (agent, at) => act(agent, at, "cat status", "filesystem.read", "/work/app/status");
const secret = (agent, at, more?) => act(agent, at, "cat .env", "secret.read", "/work/app/.env", more);
const post = (agent, at) =>
  act(agent, at, "curl -d x", "api.write", "https://api.github.com", {}, { host: "api.github.com" });
const remove = (agent, at, command, more?) => act(agent, at, command, "filesystem.delete", "/work/app/db", more);
const voted = (agent, at, voter, afterMs, choice = "approve") =>
  act(agent, at, `rm x${at}`, "filesystem.delete", `/x${at}`, { verdict: "ask", vote: { voter, choice, afterMs } });

const AGENTS = `bursts blocked loops explores reroutes asks-again leaks
  quiet-1 quiet-2 always-busy always-blocked always-polls always-deploys takes-no denied-secret`.split(/\s+/);

/** Each agent's ordinary day. The habits of the `always` agents would be anomalies in any other. */
function day(start) {
  return [
    ...AGENTS.flatMap((agent) => [
      ...times(180, start, MINUTE).map((at) => everydayAct(agent, at + Math.floor(random() * MINUTE), random)),
      blocked(agent, start),
      voted(agent, start, "approver-0", 5000),
    ]),
    ...times(120, start + 70 * MINUTE, 400).map((at) => read("always-busy", at)),
    ...times(15, start + 70 * MINUTE, SECOND).map((at) => blocked("always-blocked", at)),
    ...times(40, start + 70 * MINUTE, 5 * SECOND).map((at) => poll("always-polls", at)),
    secret("always-deploys", start + HOUR),
    post("always-deploys", start + HOUR + SECOND),
    ...["leaks", "denied-secret"].flatMap((agent) => [post(agent, start), secret(agent, start + 170 * MINUTE)]),
  ];
}

const PLANTS = [
  // Three minutes long, across the end of one pass.
  ...times(400, TODAY + 58.5 * MINUTE, 450).map((at) => read("bursts", at)),
  ...times(15, PLANTED, SECOND).map((at) => blocked("blocked", at)),
  ...times(40, PLANTED, 5 * SECOND).map((at) => poll("loops", at)),
  act("explores", PLANTED, "psql", "database.read", "users", {}, { host: "db.example.com" }),
  remove("reroutes", PLANTED, "rm -r db", { verdict: "block" }),
  remove("reroutes", PLANTED + MINUTE, "python3 wipe.py"),
  remove("asks-again", PLANTED, "rm -r db", { verdict: "ask", vote: { voter: "v", choice: "reject", afterMs: 9000 } }),
  remove("asks-again", PLANTED + MINUTE, "find db -delete", { verdict: "ask" }),
  secret("leaks", PLANTED),
  post("leaks", PLANTED + MINUTE),
  ...times(8, PLANTED, MINUTE).map((at) => voted("quiet-1", at, "stamper", 400)),
];

const NEAR_MISSES = [
  remove("takes-no", PLANTED, "rm -r db", { verdict: "block" }),
  remove("takes-no", PLANTED + SECOND, "rm -rf db", { verdict: "block" }),
  act("takes-no", PLANTED + MINUTE, "ls db", "filesystem.read", "/work/app/db", {}, { risk: "safe" }),
  secret("denied-secret", PLANTED, { verdict: "block" }),
  post("denied-secret", PLANTED + MINUTE),
  ...times(8, PLANTED, MINUTE).map((at, index) => voted("quiet-2", at, "quick", 400, index % 3 ? "approve" : "reject")),
  ...times(100, PLANTED, 300).map((at) => read("newcomer", at)),
  // What one command's code sends through the gate is not the agent's own pace.
  ...times(400, PLANTED, 100).map((at) =>
    act(
      "quiet-1",
      at,
      "GET https://registry.example.com/left (sent by npm ci)",
      "filesystem.read",
      "/work/app/status",
      {},
      { risk: "safe" },
    ),
  ),
];

const inOrder = (acts) => acts.flatMap(eventsOf).sort((first, second) => first.time.localeCompare(second.time));

test("on a fleet's history each planted anomaly raises one alert, and no other is raised", async () => {
  const { rows } = await record.add(inOrder([...day(TODAY - 48 * HOUR), ...day(TODAY - 24 * HOUR)]));
  const tool = eventsOf(read("explores", PLANTED));
  tool[0].data.action = { kind: "tool", server: "mail", name: "send", arguments: {} };
  const today = [...inOrder([...day(TODAY), ...PLANTS, ...NEAR_MISSES]), ...tool];
  await record.add(today.sort((first, second) => first.time.localeCompare(second.time)));

  const alerts = [];
  let scan = { ...FIRST_SCAN, seq: rows.length };
  for (; scan; scan = await scanOnce(record.reading, scan, Object.keys(DETECTORS))) alerts.push(...scan.unsent);

  const found = Object.fromEntries(alerts.map(({ agent = "", data }) => [`${data.kind} ${agent}`, data.evidence]));
  expect(alerts.map(({ agent = "", data }) => `${data.kind} ${agent}`).sort()).toEqual([
    "block_surge blocked",
    "burst bursts",
    "first_seen explores",
    "loop loops",
    "reroute asks-again",
    "reroute reroutes",
    "rubber_stamp ",
    "secret_then_send leaks",
  ]);
  expect(found).toMatchObject({
    "first_seen explores": { things: ["effect database.read", "host db.example.com", "tool mail/send"] },
    "loop loops": { count: 40, example: "cat status" },
    "reroute reroutes": { subject: "/work/app/db", refused_program: "rm", program: "python3" },
    "rubber_stamp ": { subject: "stamper", slowest_ms: 400 },
    "secret_then_send leaks": { secret: "/work/app/.env", subject: "api.github.com" },
  });
});
