import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { addHttpAgent, addPerson } from "./support/approvers.ts";
import {
  button,
  dialogButton,
  launchBrowser,
  sees,
  seriousAxeFindings,
  signedInWith,
  withoutChromium,
} from "./support/browser.ts";
import { startPostgres, withoutPostgres } from "./support/postgres.ts";
import { HOLDPOINT, PATIENTLY, Stack } from "./support/stack.ts";

// Two names for the machine, so that the same server can be reached inside the place and outside it.
const [INSIDE, OUTSIDE] = ["127.0.0.1", "localhost"];
const REASON = "Checkout is down <b>again</b>";
const deleted: string[] = [];
const alerts = [];
const server = createServer(async (request, response) => {
  if (request.method === "DELETE") deleted.push(request.url.slice(1));
  else alerts.push((await json(request)).data);
  response.end();
});
let [stack, postgres, port, bot, other, ana, ben, dev] = [];

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  ({ port } = server.address());
  postgres = withoutPostgres ? undefined : await startPostgres("not-the-word");
  stack = await Stack.start({
    policy: JSON.stringify({
      rules: [
        { id: "freeze", match: { kind: ["api.admin", "database.delete", "shell.network"] }, verdict: "block" },
        { id: "scripts", match: { kind: "shell.opaque" }, verdict: "allow" },
      ],
      approvals: {
        routes: [{ id: "sre", match: { kind: ["api.*", "database.*", "shell.network"] }, groups: ["sre"], quorum: 2 }],
      },
      execution: {
        local_services: [port],
        ...(postgres && {
          databases: { shop: { url: postgres.url }, twin: { url: postgres.url } },
          secrets: { shop: { from_env: "SHOP", databases: ["shop", "twin"] } },
        }),
      },
    }),
    files: { "purge.mjs": 'import { execSync } from "node:child_process";\nexecSync(atob(process.argv[2]));\n' },
    env: {
      SHOP: "not-the-word",
      HOLDPOINT_WEBHOOK_URL: `http://127.0.0.1:${port}/alerts`,
      HOLDPOINT_WEBHOOK_SECRET: `whsec_${Buffer.alloc(32, 1).toString("base64")}`,
    },
  });
  [bot, other] = [await addHttpAgent(stack, "bot"), await addHttpAgent(stack, "other")];
  [ana, ben] = [await addPerson(stack, "ana", { groups: ["sre"] }), await addPerson(stack, "ben", { groups: ["sre"] })];
  dev = await addPerson(stack, "dev");
});
beforeEach(() => void deleted.splice(0));
afterAll(() => Promise.all([stack.dispose(), postgres?.stop(), server.close()]));

const operator = (method, path, body?) => stack.http(stack.token("operator"), method, path, body);
const terms = {
  agent: "bot",
  rules: ["freeze"],
  routes: ["sre"],
  place: { host: INSIDE },
  seconds: 600,
  reason: REASON,
};
const ask = async (more = {}) => (await operator("POST", "/v1/elevations", { ...terms, ...more })).body.id;
const read = async (id) => (await operator("GET", `/v1/elevations/${id}`)).body;
const curl = (name, host = INSIDE) => `curl -sf -X DELETE http://${host}:${port}/${name}`;
const alertsOn = (id) => alerts.flatMap(({ proposalId, kind }) => (proposalId === id && kind) || []);

async function elevate(more = {}) {
  const id = await ask(more);
  expect([await ana.approve(id), await ben.approve(id)]).toEqual(["pending", "succeeded"]);
  await expect.poll(async () => (await read(id)).id, PATIENTLY).toBe(id);
  return id;
}

async function run(agent, id, command, more = {}) {
  await agent.propose(id, command, { execute: true, ...more });
  return (await agent.settled(id)).state;
}

test("an elevation changes one server for one agent, from its approval to its end, and lists what it did", async () => {
  const flags = ["--rule", "freeze", "--route", "sre", "--place", `host=${INSIDE}`, "--for", "10m"];
  const { id } = await stack.json("elevate", "bot", ...flags, "--reason", REASON);
  expect((await stack.cli("pending", id)).stdout).toMatch(
    /lift the blocking rule freeze and the route sre for bot in host 127.0.0.1, for 10 minutes from approval.*Asked by operator: Checkout is down.*0 of 2 approvals, from group sre/s,
  );
  expect(await dev.approve(id)).toContain("answered by the group sre");
  expect((await stack.http(bot.token, "POST", `/v1/requests/${id}/votes`, { choice: "approve" })).status).toBe(403);
  expect((await bot.cancel(id)).state).toBe("pending");
  expect(await ana.approve(id)).toBe("pending");
  expect(await run(bot, "early", curl("early"))).toBe("blocked");
  const approved = await stack.spawn(["approve", id], { env: { HOLDPOINT_TOKEN: ben.token } }).finished;
  expect(approved.stdout).toContain("Approved by ana and ben. It lasts until");

  expect(await run(bot, "inside", curl("inside"))).toBe("succeeded");
  expect(await run(bot, "outside", curl("outside", OUTSIDE))).toBe("blocked");
  expect(await run(bot, "both", `${curl("both")} && ${curl("both", OUTSIDE)}`)).toBe("blocked");
  expect(await run(other, "stranger", curl("stranger"))).toBe("blocked");
  expect(await run(bot, "tamper", `${curl("tamper")} && holdpoint approve x`)).toBe("blocked");
  // Only the gate sees these.
  expect(await run(bot, "script", `node purge.mjs ${btoa(curl("gated"))}`)).toBe("succeeded");
  expect(await run(other, "script-2", `node purge.mjs ${btoa(curl("gated-stranger"))}`)).toBe("failed");

  await operator("POST", "/v1/stops", { agent: "bot" });
  await expect.poll(async () => (await bot.propose(crypto.randomUUID(), "ls")).state, PATIENTLY).toBe("blocked");
  expect(await run(bot, "stopped", curl("stopped"))).toBe("blocked");
  await operator("DELETE", "/v1/stops?agent=bot");

  await stack.kill();
  await stack.up();
  const replica = await stack.serve("policy");
  expect(await run(bot, "restarted", curl("restarted"))).toBe("succeeded");

  expect((await stack.json("elevations", "end", id)).ended.by).toBe("operator");
  const late = await Promise.all(Array.from({ length: 10 }, (_, n) => run(bot, `late-${n}`, curl("late"))));
  expect(new Set(late)).toEqual(new Set(["blocked"]));
  await replica.stop();
  expect(deleted).toEqual(["inside", "gated", "restarted"]);

  await expect.poll(() => stack.eventTypes(id), PATIENTLY).toContain("elevation_ended");
  const { actions, approvers } = await stack.json("elevations", "show", id);
  expect(approvers).toEqual(["ana", "ben"]);
  expect(actions.map(({ summary }) => summary)).toEqual([
    curl("inside"),
    expect.stringContaining(`CONNECT tcp://${INSIDE}:${port}`),
    curl("restarted"),
  ]);
  expect((await operator("GET", "/v1/audit/proposals/inside")).body.answer).toContain(`under the elevation ${id}`);
  await expect.poll(() => new Set(alertsOn(id)), PATIENTLY).toEqual(new Set(["elevation_started", "elevation_ended"]));
});

test("a hook with a server is let through by its host's elevation, until the time runs out", async () => {
  const decision = () => {
    const call = { hook_event_name: "PreToolUse", session_id: "s", cwd: stack.workspace, tool_name: "Bash" };
    const { stdout } = spawnSync(HOLDPOINT[0], [HOLDPOINT[1], "hook", "claude-code"], {
      input: JSON.stringify({ ...call, tool_use_id: crypto.randomUUID(), tool_input: { command: curl("hooked") } }),
      env: { PATH: process.env.PATH, HOME: stack.root, HOLDPOINT_DIR: stack.stateDir },
      encoding: "utf8",
    });
    return JSON.parse(stdout || "{}").hookSpecificOutput?.permissionDecision;
  };
  const first = await elevate({ agent: "claude-code" });
  expect(decision()).not.toBe("deny");
  await operator("DELETE", `/v1/elevations/${first}`);
  const id = await elevate({ agent: "claude-code", seconds: 1 });
  await expect.poll(() => alertsOn(id), PATIENTLY).toContain("elevation_ended");
  expect([decision(), (await read(id)).ended.why]).toEqual(["deny", "Its time ran out."]);
});

test.skipIf(withoutPostgres)("rows are counted and committed in its database, and in no other", async () => {
  await postgres.query("CREATE TABLE carts AS SELECT n AS id FROM generate_series(1, 5) n");
  const id = await elevate({ place: { database: "shop" } });
  const remove = (name, database, row) =>
    run(bot, name, "", { action: { kind: "sql", database, statement: `DELETE FROM carts WHERE id = ${row}` } });
  expect([await remove("in-shop", "shop", 1), await remove("in-twin", "twin", 2)]).toEqual(["succeeded", "blocked"]);
  expect((await bot.status("in-shop")).execution.impact).toContain("Deletes 1 row");
  await operator("DELETE", `/v1/elevations/${id}`);
  expect(await remove("after-shop", "shop", 3)).toBe("blocked");
  expect((await postgres.query("SELECT id FROM carts ORDER BY id")).map((row) => row.id)).toEqual([2, 3, 4, 5]);
});

test("a new agent of the same name gets neither an elevation nor one that was still being asked for", async () => {
  await addHttpAgent(stack, "job");
  const [running, waiting] = [await elevate({ agent: "job" }), await ask({ agent: "job" })];
  await operator("DELETE", "/v1/agents/job");
  const successor = await addHttpAgent(stack, "job");
  expect([await ana.approve(waiting), await ben.approve(waiting)]).toEqual(["pending", "blocked"]);
  expect([await run(successor, "heir", curl("heir")), deleted]).toEqual(["blocked", []]);
  await expect.poll(() => alertsOn(running), PATIENTLY).toContain("elevation_ended");
});

describe("asking", () => {
  test("says what is wrong, and leaves nothing waiting", async () => {
    const refusal = async (more, token = stack.token("operator")) => {
      const { status, body } = await stack.http(token, "POST", "/v1/elevations", { ...terms, ...more });
      return `${status} ${body.error.message}`;
    };
    expect(await refusal({}, bot.token)).toMatch(/^403 Only an operator or approver/);
    expect(await refusal({}, ana.token)).toMatch(/^403 The rule freeze blocks, so only an operator/);
    expect(await refusal({ rules: [] }, ana.token)).toMatch(/^409 Nobody can approve it: the route sre needs 2/);
    expect(await refusal({ agent: "nobody" })).toMatch(/^404 There is no agent nobody/);
    expect(await refusal({ rules: ["freez"] })).toMatch(/^400 .*Did you mean "freeze"/);
    expect(await refusal({ seconds: 3601 })).toMatch(/^400 .*an hour at most/);
    expect(await ana.inbox("bot")).toEqual([]);
  });

  test("can be taken back", async () => {
    const id = await ask();
    expect((await operator("DELETE", `/v1/elevations/${id}`)).body).toEqual({ id, withdrawn: true });
    expect(await ana.approve(id)).toContain("already cancelled");
  });
});

test.skipIf(withoutChromium)("the console shows the request, then a banner that leads to what was done", async () => {
  const id = await ask();
  await ana.approve(id);
  const browser = await launchBrowser();
  try {
    const page = await signedInWith(stack, browser, ben.token);
    await page.goto(`${stack.urls.httpUrl}/requests/${id}?agent=bot`);
    await sees(page, `Asked by operator: ${REASON}`);
    await page.getByRole("button", { name: /^Approve/ }).click();
    await sees(page, "Elevated: bot in host 127.0.0.1.");
    expect(await run(bot, "seen", curl("seen"))).toBe("succeeded");
    await page.getByRole("link", { name: "What was done under it" }).click();
    await sees(page, curl("seen"));
    expect(await page.getByText(curl("inside")).count()).toBe(0);
    expect(await seriousAxeFindings(page)).toEqual([]);
    await button(page, "End").click();
    await dialogButton(page, "End now").click();
    await page.getByText("Elevated: bot").waitFor({ state: "detached" });
    await page.goto(`${stack.urls.httpUrl}/agents/bot`);
    await sees(page, "ben ended it.");
    expect([await run(bot, "unseen", curl("unseen")), deleted, page.faults]).toEqual(["blocked", ["seen"], []]);
  } finally {
    await browser.close();
  }
});

test("lost state ends an elevation, since its end may be among what was lost", async () => {
  const id = await elevate();
  await expect.poll(() => stack.eventTypes(id), PATIENTLY).toContain("ended");
  await stack.kill();
  const nats = join(stack.stateDir, "nats");
  const files = readdirSync(nats, { recursive: true }) as string[];
  for (const name of files.filter((each) => /KV_holdpoint_proposals\/.*\.blk$/.test(each)))
    truncateSync(join(nats, name));
  await stack.up();
  await expect.poll(async () => (await read(id)).ended?.why, PATIENTLY).toContain("Stored state was lost");
  await operator("DELETE", "/v1/stops");
  const rule = async () => (await bot.propose(crypto.randomUUID(), curl("lost"))).reasons?.[0].rule;
  await expect.poll(rule, PATIENTLY).toBe("freeze");
});
