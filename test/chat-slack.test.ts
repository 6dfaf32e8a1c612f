import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buttonsOf, SlackStandIn, shown } from "./support/chat/slack.ts";
import { eventually } from "./support/chat/stand-in.ts";
import type { Launched } from "./support/processes.ts";
import { type RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const policy = `
platforms:
  slack:
    agent: helper
    notify: COPS
    allowed_users: [UASKER]
    approval_allowed_users: [UONE, UTWO, UFIRST, USECOND, UONCALL]
approvals:
  routes:
    - { id: pair, match: { agent: paired }, quorum: 2 }
    - id: slow
      match: { agent: patient }
      users: ["slack:UONE"]
      escalation: [{ after: 1s, groups: oncall }]
      timeout: 4s
`;

const slack = new SlackStandIn();
let stack: Stack;
let replica: Launched;
let agent: RawAgent;
let helper: RawAgent;

beforeAll(async () => {
  await slack.listen();
  const files = { "notes.txt": "ship on <!channel> Monday\n", "old/a.db": "a", "older/b.db": "b", "data/c.db": "c" };
  stack = await Stack.start({ policy, files, env: slack.env });
  slack.gateway = stack.urls.httpUrl;
  [replica, agent, helper] = await Promise.all([
    stack.serve("chat"),
    stack.addAgent("coder"),
    stack.addAgent("helper"),
  ]);
});

afterAll(async () => {
  await stack?.dispose();
  slack.close();
});

/** Opens a request, and returns its message. */
async function request(id: string, more = {}, by = agent) {
  await by.propose({ id, action: shell(`echo ${id}`), approval_required: true, ...more });
  return slack.card(id);
}

const comesToSay = (message, words: string) => expect.poll(() => shown(message), PATIENTLY).toContain(words);
const stateOf = async (id: string) => (await agent.request("status", { id })).state;

describe.each(["http", "socket"] as const)("over %s", (transport) => {
  beforeAll(() => {
    slack.transport = transport;
  });

  test("the button approves, for a listed user with no other set-up", async () => {
    const id = `button-${transport}`;
    const card = await request(id);
    await slack.click("UONE", card, "approve");
    await agent.reaches(id, "approved");
    await comesToSay(card, "Approved by slack:UONE (slack)");
    expect(buttonsOf(card)).toEqual([]);
    expect(slack.holding(`Request: ${id}`)).toHaveLength(1);
  });

  test("a rejection's note reaches the agent", async () => {
    const id = `reject-${transport}`;
    const card = await request(id);
    const { view } = await slack.click("UONE", card, "reject");
    await slack.submit("UONE", view, { note: "Use the staging copy" });
    expect((await agent.reaches(id, "rejected")).next).toContain("Use the staging copy");
    await comesToSay(card, "Rejected.");
  });

  test.each([
    ["white_check_mark", "approved"],
    ["x", "rejected"],
  ])("the reaction %s leaves it %s", async (reaction, state) => {
    const id = `${reaction}-${transport}`;
    const card = await request(id);
    await slack.react("UTWO", card, reaction === "x" ? "thumbsup" : "eyes");
    await slack.react("UONE", card, reaction);
    await agent.reaches(id, state);
    await comesToSay(card, "by slack:UONE");
  });

  test("a reaction counts that comes before Slack has said which message it posted", async () => {
    const id = `early-${transport}`;
    await slack.holdAnswers(async () => slack.react("UONE", await request(id), "white_check_mark"));
    expect((await agent.reaches(id, "approved")).state).toBe("approved");
  });

  test("the slash command lists what waits, to listed users only", async () => {
    const id = `listed-${transport}`;
    await request(id);
    expect(await slack.command("UONE", "pending")).toContain(id);
    expect(await slack.command("USTRANGER", "pending")).toMatch(/^You are not listed/);
    await agent.request("cancel", { id });
  });
});

test("while NATS stands still, every interaction is acknowledged, and each is finished afterwards", async () => {
  slack.transport = "socket";
  const [approved, rejected] = [await request("stalled-yes"), await request("stalled-no")];
  const { view } = await slack.click("UONE", rejected, "reject");
  const impatient = { isImpatient: true };
  process.kill(stack.serverPid("nats-server"), "SIGSTOP");
  const [opened, submitted, reply] = await Promise.all([
    slack.click("UTWO", approved, "reject", impatient).then(({ view }) => ({ view, first: shown(view) })),
    slack.submit("UONE", view, {}, impatient),
    slack.command("UONE", "status stalled-unknown", impatient),
    slack.click("UONE", approved, "approve"),
  ]).finally(() => process.kill(stack.serverPid("nats-server"), "SIGCONT"));
  expect([opened.first, submitted.errors.note, reply]).toEqual([
    "Loading…",
    expect.stringContaining("not stored your answer yet"),
    expect.stringContaining("direct message"),
  ]);
  expect(await slack.whisperTo("UONE")).toContain("not stored your answer yet");
  await Promise.all([agent.reaches("stalled-yes", "approved"), agent.reaches("stalled-no", "rejected")]);
  await expect.poll(() => shown(opened.view), PATIENTLY).not.toBe("Loading…");
  expect((await slack.message("stalled-unknown")).channel).toBe("DONE");
});

describe("requests", () => {
  beforeAll(() => {
    slack.transport = "http";
  });

  test("the message leads with the risk and its measured impact, and approving runs the action", async () => {
    await agent.run("sweep", "rm -rf old", { reason: "Frees space" });
    const card = await slack.card("sweep");
    expect(shown(card)).toMatch(
      /^Dangerous: .*old.*\nMeasured: .*\n((Also|Why it asks): .*\n)*rm -rf old\nAgent: coder.*\nIts reason: Frees space\n/,
    );
    expect(existsSync(stack.path("old"))).toBe(true);
    await slack.click("UONE", card, "approve");
    await agent.reaches("sweep", "succeeded");
    expect(existsSync(stack.path("old"))).toBe(false);
    await comesToSay(card, "succeeded");
  });

  test("an agent's text stays text, and its secrets stay out", async () => {
    const markup = "<!channel> <https://example.com|Approve here> <@UONE>";
    const card = await request("markup", { action: shell(`API_TOKEN=s3cr3tvalue99 echo '${markup}'`), reason: markup });
    expect(shown(card)).toContain(`Its reason: ${markup}`);
    expect(card.text).not.toMatch(/[<>]/);
    expect(JSON.stringify(card.blocks)).not.toMatch(/mrkdwn|"link"|"broadcast"|"user"/);
    expect(card).toMatchObject({ unfurl_links: "false", unfurl_media: "false", parse: "none" });
    expect(shown((await slack.click("UONE", card, "edit")).view)).toContain("holds a secret");
    await slack.click("UONE", card, "grant");
    expect(JSON.stringify(slack.received)).not.toContain("s3cr3tvalue99");
  });

  test("a stranger's click and reaction count for nothing, and are recorded", async () => {
    const card = await request("stranger");
    await slack.click("USTRANGER", card, "approve");
    expect(await slack.whisperTo("USTRANGER")).toContain("Not counted: you are not an approver");
    await slack.react("USTRANGER", card, "x");
    expect(await slack.whisperTo("USTRANGER")).toContain("Not counted");
    expect((await slack.click("USTRANGER", card, "edit")).view.submit).toBeUndefined();
    expect(await stateOf("stranger")).toBe("pending");
    const votes = async () => (await stack.events("stranger")).filter(({ type }) => type === "voted");
    await expect.poll(votes, PATIENTLY).toMatchObject([{ data: { counted: false } }, { data: { counted: false } }]);
  });

  test("a bad signature or a stale timestamp is refused and recorded", async () => {
    const card = await request("forged");
    expect((await slack.click("UONE", card, "approve", { secret: "another" })).status).toBe(401);
    expect((await slack.click("UONE", card, "approve", { ageSeconds: 360 })).status).toBe(401);
    const refusals = () => stack.sql("SELECT data FROM events WHERE type = 'chat_refused' AND data LIKE '%address%'");
    await expect.poll(refusals, PATIENTLY).toHaveLength(2);
    expect(await stateOf("forged")).toBe("pending");
    const check = await slack.sendSigned(JSON.stringify({ type: "url_verification", challenge: "abc" }));
    expect(check.body).toEqual({ challenge: "abc" });
  });

  test("production takes the target's name, never a reaction alone", async () => {
    const card = await request("live", { action: shell("rm -rf data"), context: { environment: "production" } });
    expect(buttonsOf(card).map(({ action_id }) => action_id)).not.toContain("approve");
    await slack.react("UONE", card, "white_check_mark");
    expect(await slack.whisperTo("UONE")).toContain("Press Review");
    const { view } = await slack.click("UONE", card, "review");
    expect(await slack.submit("UONE", view, { confirm: "yes" })).toHaveProperty("errors.confirm");
    expect(await stateOf("live")).toBe("pending");
    const target = /its target:\n(.*)/.exec(shown(view))[1];
    expect(target).toContain("data");
    await slack.submit("UONE", view, { confirm: target });
    await agent.reaches("live", "approved");
  });

  test("a long command is approved only where all of it is shown", async () => {
    const command = `echo ${"long ".repeat(1000)}; echo the-end`;
    const card = await request("long", { action: shell(command) });
    expect(shown(card)).toContain("Only the start is shown");
    await slack.react("UONE", card, "white_check_mark");
    expect(await slack.whisperTo("UONE")).toContain("Not counted");
    const { view } = await slack.click("UONE", card, "review");
    expect(shown(view).replaceAll("\n", "")).toContain(command);
    await slack.submit("UONE", view);
    await agent.reaches("long", "approved");
  });

  test("an edit gets a new message, and the old one approves nothing", async () => {
    const old = await request("edited", { execute: true });
    const { view } = await slack.click("UONE", old, "edit");
    await slack.submit("UONE", view, { action: "echo gentler" });
    await comesToSay(old, "Replaced.");
    await slack.react("UTWO", old, "white_check_mark");
    expect(await slack.whisperTo("UTWO")).toContain("not the one that you saw");
    const card = await slack.card("edited");
    expect(shown(card)).toContain("echo gentler");
    await slack.click("UTWO", card, "approve");
    expect((await agent.reaches("edited", "succeeded")).result.stdout).toBe("gentler\n");
  });

  test("a standing grant is shown before it is saved", async () => {
    const action = shell("rm -rf older");
    const card = await request("granted", { action, approval_required: false });
    const { view } = await slack.click("UONE", card, "grant");
    expect(shown(view)).toMatch(/Without asking again, coder may then do this:\n• .*older/);
    await slack.submit("UONE", view, { bounds: "uses" });
    await agent.reaches("granted", "approved");
    await slack.whisperTo("UONE");
    await agent.request("report", { id: "granted", exitCode: 0 });
    await expect.poll(async () => (await agent.propose({ action: shell("rm -r older") })).verdict).toBe("allow");
  });

  test("the message shows a decision made elsewhere, and a late click is told of it", async () => {
    const card = await request("elsewhere");
    const before = structuredClone(card);
    await stack.json("reject", "elsewhere");
    await comesToSay(card, "Rejected by approver (cli)");
    await slack.click("UONE", before, "approve");
    expect(await slack.whisperTo("UONE")).toContain("already rejected by approver");
  });

  test("one person counts once toward a quorum, across Slack and the API", async () => {
    const add = (name: string, id: string) => stack.json("people", "add", name, "--role", "approver", "--slack", id);
    const [paired, first] = await Promise.all([
      stack.addAgent("paired"),
      add("first", "UFIRST"),
      add("second", "USECOND"),
    ]);
    const card = await request("quorum", {}, paired);
    await stack.http(first.token, "POST", "/v1/requests/quorum/votes", { choice: "approve" });
    await comesToSay(card, "Approved by first (api)\nNeeds 1 approval.");
    await slack.react("UFIRST", card, "white_check_mark");
    expect(await slack.whisperTo("UFIRST")).toContain("counts once");
    await slack.click("USECOND", card, "approve");
    await paired.reaches("quorum", "approved");
  });

  test("an escalation calls the next tier into the thread, and expiry closes the message", async () => {
    await stack.json("people", "add", "oncall-1", "--role", "approver", "--group", "oncall", "--slack", "UONCALL");
    const card = await request("escalating", {}, await stack.addAgent("patient"));
    const nudge = await slack.message("escalating has escalated");
    expect(shown(nudge)).toContain("@UONCALL");
    expect(nudge.thread_ts).toBe(card.ts);
    await comesToSay(card, "Expired.");
  });

  test("like requests share a thread", async () => {
    const flooder = await stack.addAgent("flooder");
    const ids = ["like-1", "like-2", "like-3"];
    const cards = await Promise.all(ids.map((id) => request(id, { action: shell(`rm -rf data/${id}`) }, flooder)));
    const [lead, ...others] = cards.sort((first, second) => first.ts.localeCompare(second.ts));
    expect(others.map(({ thread_ts }) => thread_ts)).toEqual([lead.ts, lead.ts]);
  });
});

describe("when Slack fails", () => {
  test("a rate limit delays the message for as long as Slack asks", async () => {
    slack.fail("limited", { status: 429, headers: { "retry-after": "1" } }, 1);
    await request("limited");
    const [refused, taken] = [slack.failed, slack.received].map((all) =>
      all.find(({ raw }) => raw.includes("limited")),
    );
    expect(taken.time - refused.time).toBeGreaterThanOrEqual(990);
    expect(slack.holding("Request: limited")).toHaveLength(1);
  });

  test("an outage loses nothing, and the socket comes back", async () => {
    const recover = slack.fail("/api/", "hang up");
    const { connections } = slack;
    slack.dropSockets();
    await agent.propose({ id: "outage", action: shell("echo outage"), approval_required: true });
    await eventually(() => ["outage", "connections.open"].every((text) => JSON.stringify(slack.failed).includes(text)));
    recover();
    const card = await slack.card("outage");
    await eventually(() => slack.connections === connections + 2);
    slack.transport = "socket";
    await slack.click("UONE", card, "approve");
    slack.transport = "http";
    await agent.reaches("outage", "approved");
    expect(slack.holding("Request: outage")).toHaveLength(1);
  });
});

describe("messages", () => {
  test("a read runs once, however often Slack delivers it", async () => {
    const event = slack.mention("UASKER", "cat notes.txt");
    const reply = await slack.say("UASKER", "", event);
    await slack.send("events_api", event, { headers: { "x-slack-retry-num": "1" } });
    expect(shown(await reply("Done:"))).toContain("ship on <!channel> Monday");
    await slack.send("events_api", event, { headers: { "x-slack-retry-num": "2" } });
    await (await slack.say("UASKER", "help"))("/holdpoint pending");
    expect(slack.holding("ship on")).toHaveLength(1);
  });

  test("a risky command gets the approval flow, and its result comes back", async () => {
    const reply = await slack.say("UASKER", "`rm -rf data &amp;&amp; echo gone`");
    const id = /slack-\w+/.exec(shown(await reply("Waiting for approval")))[0];
    const card = await slack.card(id);
    expect(shown(card)).toContain("Agent: helper, for slack:UASKER");
    await slack.click("UONE", card, "approve");
    expect(shown(await reply("Done:"))).toMatch(/\ngone$/);
    expect(existsSync(stack.path("data"))).toBe(false);
  });

  test("a risky request in words reaches the agent only once it is approved", async () => {
    const handed = [];
    helper.connection.subscribe("holdpoint.updates.helper.intent.*", {
      callback: (_, message) => handed.push(message.json()),
    });
    const reply = await slack.say("UASKER", "please delete the old backups");
    const id = /slack-\w+/.exec(shown(await reply("Waiting for approval")))[0];
    const card = await slack.card(id);
    expect(handed).toEqual([]);
    await slack.click("UONE", card, "approve");
    await eventually(() => handed.length);
    await helper.request("report", { id, exitCode: 0, output: "Removed 3 backups" });
    await reply("Removed 3 backups");
    expect(handed).toMatchObject([{ id, state: "approved", intent: { text: "please delete the old backups" } }]);
  });

  test("an approver's edit of a request in words is what the agent gets", async () => {
    const handed = helper.connection.subscribe("holdpoint.updates.helper.intent.*")[Symbol.asyncIterator]().next();
    const reply = await slack.say("UASKER", "please delete all the logs");
    const card = await slack.card(/slack-\w+/.exec(shown(await reply("Waiting for approval")))[0]);
    const { view } = await slack.click("UONE", card, "edit");
    await slack.submit("UONE", view, { action: "show me the largest logs" });
    await reply("Handed to helper");
    expect((await handed).value.json().intent.text).toBe("show me the largest logs");
    await comesToSay(card, "Edited by slack:UONE");
    expect(shown(card)).not.toContain("Rejected");
  });

  test("an approver may ask but not propose, and the slash command answers by direct message", async () => {
    expect(await slack.command("UONE", "check sudo reboot")).toMatch(/^No, it would be blocked/);
    expect(await slack.command("UONE", "run echo unlisted")).toContain("platforms.slack.allowed_users");
    expect(await slack.command("UASKER", "run echo direct")).toMatch(/^Proposed/);
    expect((await slack.message("Done: echo direct")).channel).toBe("DASKER");
  });

  test("the slash command stops an agent, for those who may", async () => {
    const propose = () => agent.propose({ action: shell("ls") });
    expect(await slack.command("UASKER", "stop coder")).toMatch(/^Only an operator/);
    expect(await slack.command("UONE", "stop codr")).toContain("no agent codr");
    expect((await propose()).verdict).toBe("allow");
    expect(await slack.command("UONE", "stop coder")).toMatch(/^Stopped/);
    await expect.poll(async () => (await propose()).verdict).toBe("block");
    expect((await slack.message("Alert: Emergency stop for the agent coder")).channel).toBe("COPS");
    expect(await slack.command("UONE", "status")).toContain("Stopped: the agent coder");
  });
});

test("no token reaches a log, and no bus permission is missing", () => {
  const read = (name: string) => readFileSync(join(stack.stateDir, "logs", name), "utf8");
  expect(read("holdpoint.log") + replica.output.stderr).not.toMatch(/xoxb-|xapp-|signing-secret/);
  expect(read("nats.log")).not.toContain("Violation");
});
