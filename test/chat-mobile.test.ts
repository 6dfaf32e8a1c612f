import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PagerStandIn, TelegramStandIn, WhatsAppStandIn } from "./support/chat/mobile.ts";
import { eventually, post } from "./support/chat/stand-in.ts";
import { type RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const policy = `
platforms:
  telegram: { agent: helper, allowed_users: [1001], notify: [-2002] }
  whatsapp: { agent: helper, allowed_users: ["+1 555 0100", US.77], notify: 15550199 }
`;

const telegram = new TelegramStandIn();
const whatsapp = new WhatsAppStandIn();
const pager = new PagerStandIn();
const standIns = [telegram, whatsapp, pager];
const handed = [];
let stack: Stack;
let helper: RawAgent;

async function connect() {
  telegram.gateway = stack.urls.httpUrl;
  whatsapp.gateway = stack.urls.httpUrl;
  helper = await (helper ? stack.connect(helper.credentials) : stack.addAgent("helper"));
  helper.connection.subscribe("holdpoint.updates.helper.intent.*", {
    callback: (_, message) => handed.push(message.json()),
  });
  await helper.connection.flush();
}

beforeAll(async () => {
  await Promise.all(standIns.map((standIn) => standIn.listen()));
  const files = {
    "notes.txt": "see *this* <!channel> [here](https://example.com) ``` @everyone\n",
    "big.txt": "x".repeat(9000),
  };
  stack = await Stack.start({ policy, files, env: { ...telegram.env, ...whatsapp.env, ...pager.env } });
  await connect();
});

afterAll(async () => {
  await stack?.dispose();
  for (const standIn of standIns) standIn.close();
});

const request = (id: string) => helper.propose({ id, action: shell(`echo ${id}`), approval_required: true });
const recorded = (type: string, text: string) =>
  eventually(
    async () => (await stack.sql(`SELECT data FROM events WHERE type = '${type}' AND data LIKE '%${text}%'`))[0],
  );

describe.each([
  { name: "telegram", chat: telegram, user: "1001", notified: "-2002" },
  { name: "whatsapp", chat: whatsapp, user: "15550100", notified: "15550199" },
])("$name", ({ name, chat, user, notified }) => {
  test("a read runs, and long output says that it was cut", async () => {
    expect(await chat.ask(user, "cat notes.txt")).toMatch(/Done:.*\n.*see \*this\* <!channel>/);
    expect(await chat.ask(user, "cat big.txt")).toMatch(/\d+ more characters/);
  });

  test("a write gets the read-only refusal", async () => {
    const reply = await chat.ask(user, "rm notes.txt");
    expect(reply).toMatch(/Blocked.*read-only.*Slack/s);
    expect(existsSync(stack.path("notes.txt"))).toBe(true);
  });

  test("it says whether something would be allowed, and runs nothing", async () => {
    expect(await chat.ask(user, "Would this be allowed? ls -la")).toContain("Yes, it would be allowed");
    expect(await chat.ask(user, "would `touch x` be allowed?")).toMatch(/No, it would be blocked.*read-only/s);
  });

  test("a request in words is judged, handed over once, and its report comes back", async () => {
    expect(await chat.ask(user, "Delete the staging database")).toContain("Blocked");
    expect(await chat.ask(user, "Show me the failing pods")).toContain("Handed to");
    const { id, intent } = await eventually(() => handed[0]);
    expect(intent).toEqual({ text: "Show me the failing pods", platform: name, on_behalf_of: `${name}:${user}` });
    await helper.request("report", { id, exitCode: 0, output: "api-1 is failing. PASSWORD=hunter2hunter2" });
    const { text } = await chat.message("api-1 is failing");
    expect(text).not.toContain("hunter2");
    expect(handed.splice(0)).toHaveLength(1);
  });

  test("it hears of a request and its outcome, and answers pending and status", async () => {
    const id = `heard-${name}`;
    await request(id);
    expect(await chat.message(id)).toMatchObject({ chat: notified, text: expect.stringContaining("Needs 1 approval") });
    expect(await chat.ask(user, "pending")).toContain(id);
    expect(await chat.ask(user, "/status")).toMatch(/go to the agent \W*helper/);
    expect(await chat.ask(user, `status ${id}`)).toContain("pending");
    await stack.json("reject", id);
    await eventually(() => chat.holding(id).find(({ text }) => text.includes("Rejected by")));
  });

  test("an unlisted user is told so once, and nothing runs", async () => {
    expect(await chat.ask("666", "echo stranger")).toContain("You are not listed");
    await chat.write("666", "pending");
    await recorded("chat_refused", `${name}%pending`);
    await chat.ask(user, "help");
    expect(chat.messages.filter((message) => message.chat === "666")).toHaveLength(1);
  });

  test("a wrong secret is refused, a late message does not run, and a repeated one runs once", async () => {
    expect((await chat.write(user, "echo forged", { secret: "a-different-secret" })).status).toBe(401);
    expect(await chat.ask(user, "echo late", { ageSeconds: 3600 })).toContain("nothing ran");
    await chat.ask(user, "echo repeated", { id: 9000 });
    expect((await chat.write(user, "echo repeated", { id: 9000 })).status).toBe(200);
    await chat.ask(user, "echo last");
    expect(chat.holding("echo repeated")).toHaveLength(1);
    expect([...chat.holding("forged"), ...chat.holding("echo late")]).toEqual([]);
  });

  test("a rate limit delays a reply, and a refused one holds up nothing", async () => {
    chat.fail("limited", chat.rateLimit, 1);
    expect(await chat.ask(user, "echo limited")).toContain("Done");
    expect(chat.received.at(-1).time - chat.failed.at(-1).time).toBeGreaterThanOrEqual(990);
    chat.fail("unwanted", chat.refusal);
    await chat.write(user, "echo unwanted");
    await recorded("chat_undelivered", name);
    expect(await chat.ask(user, "echo after")).toContain("Done");
  });
});

describe("WhatsApp alone", () => {
  test("the address check needs the verify token", async () => {
    const check = (token: string) =>
      fetch(`${stack.urls.httpUrl}/v1/chat/whatsapp?hub.mode=subscribe&hub.verify_token=${token}&hub.challenge=123`);
    expect(await (await check("stand-in-verify-token")).text()).toBe("123");
    expect((await check("wrong")).status).toBe(401);
  });

  test("a user with no phone number is answered by user id", async () => {
    await whatsapp.ask("US.77", "help");
    expect(whatsapp.messages.at(-1).body).toMatchObject({ recipient: "US.77", type: "text" });
  });

  test("notices use the template, and a failure that is reported later is recorded", async () => {
    expect((await whatsapp.message("heard-whatsapp")).body.template).toMatchObject({ name: "holdpoint_notice" });
    await whatsapp.notify({ statuses: [{ recipient_id: "15550199", errors: [{ code: 131_047, title: "Too late" }] }] });
    expect((await recorded("chat_undelivered", "131047")).data).toContain("15550199");
  });
});

test("Telegram's commands count only where they name this bot, and come again if its name cannot be had", async () => {
  telegram.fail("getMe", { status: 502 }, 1);
  expect((await telegram.write("1001", "/run@OtherBot echo theirs")).status).toBe(503);
  expect((await telegram.write("1001", "/run@OtherBot echo theirs")).status).toBe(200);
  await telegram.write("1001", "/run@holdbot echo ours");
  await eventually(() => telegram.holding("Done:").find(({ text }) => text.includes("ours")));
  expect(telegram.holding("theirs")).toEqual([]);
});

test("a webhook that is too large or too deep is refused", async () => {
  const send = (body) =>
    post(`${telegram.gateway}/v1/chat/telegram`, body, { "x-telegram-bot-api-secret-token": telegram.secret });
  expect((await send(`"${"x".repeat(600_000)}"`)).body.error.code).toBe("too_large");
  expect((await send("[".repeat(100_000) + "]".repeat(100_000))).body.error.code).toBe("too_deep");
});

test("a platform that is not set up says so", async () => {
  const { status, body } = await post(`${stack.urls.httpUrl}/v1/chat/slack`, "{}", {});
  expect([status, body.error.message]).toEqual([404, expect.stringContaining("HOLDPOINT_SLACK_")]);
});

test("the outgoing webhook is signed, and keeps its id when it is sent again", async () => {
  pager.fail("paged", { status: 503 }, 2);
  await request("paged");
  const notice = await eventually(() => pager.notices.find(({ data }) => data.id === "paged"));
  expect(notice).toMatchObject({
    version: 1,
    type: "request.opened",
    data: { agent: "helper", summary: "echo paged" },
  });
  expect(pager.failed.map(({ headers }) => headers["webhook-id"])).toEqual([notice.id, notice.id]);
  await helper.request("cancel", { id: "paged" });
  await eventually(() => pager.notices.find(({ type, data }) => type === "request.ended" && data.id === "paged"));
});

test("an alert reaches every destination", async () => {
  await stack.json("stop", "--agent", "cli");
  await Promise.all([telegram.message("Alert:"), whatsapp.message("Alert:")]);
  expect((await eventually(() => pager.notices.find(({ type }) => type === "alert"))).data.agent).toBe("cli");
});

test("one platform's outage delays no other, and a crash during it loses nothing", async () => {
  await telegram.ask("1001", "Show me the disk usage");
  const { id } = await eventually(() => handed[0]);
  const recover = telegram.fail("sendMessage", "hang up");
  await request("survivor");
  await whatsapp.message("survivor");
  await eventually(() => telegram.failed.some(({ raw }) => raw.includes("survivor")));
  await helper.connection.close();
  await stack.kill();
  recover();
  await stack.up();
  await connect();
  await helper.request("report", { id, exitCode: 0, output: "41% used" });
  await expect
    .poll(() => ["survivor", "41% used"].map((text) => telegram.holding(text).length), PATIENTLY)
    .toEqual([1, 1]);
  expect(handed).toHaveLength(1);
});

test("no token reaches a log, and no bus permission is missing", () => {
  const read = (name: string) => readFileSync(join(stack.stateDir, "logs", name), "utf8");
  expect(read("holdpoint.log")).toContain("sendMessage");
  expect(read("holdpoint.log")).not.toContain("stand-in");
  expect(read("nats.log")).not.toContain("Violation");
});
