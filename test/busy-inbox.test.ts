import { writeFileSync } from "node:fs";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { type Approver, addHttpAgent, addPerson } from "./support/approvers.ts";
import {
  button,
  dialogButton,
  launchBrowser,
  openPage,
  sees,
  seriousAxeFindings,
  signedInWith,
  withoutChromium,
} from "./support/browser.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const POLICY = `
groups:
  bots: { agents: [docs] }
agents:
  idle: { limits: { maxIterations: 40 } }
approvals:
  routes:
    - { id: data, match: { agent: reports }, users: [dana] }
    - { id: pair, match: { agent: paired }, quorum: 2 }
`;
const PHONE = { width: 375, height: 667 };
const DANGER = "kubectl --context production delete namespace payments";
const COMMANDS = {
  builder: (n) => `rm -rf out-${n}`,
  docs: (n) => `git push --force origin docs-${n}`,
  ops: (n) => (n === 8 ? DANGER : `kubectl --context staging -n web delete pod web-${n}`),
  reports: (n) => `psql -h db.internal -d shop -c 'DELETE FROM report_${n}'`,
  tester: (n) => `curl -X DELETE https://api.example.com/fixtures/${n}`,
};

describe.skipIf(withoutChromium)("a busy inbox", () => {
  let stack: Stack;
  let browser: Browser;
  let page: Awaited<ReturnType<typeof openPage>>;
  let ana: Approver;
  let ben: Approver;
  const agents = {};

  const operator = (method, path, body?) => stack.http(stack.token("operator"), method, path, body);
  const go = (path: string, on: Page = page) => on.goto(`${stack.urls.httpUrl}${path}`);
  const textOf = async (locator) => (await locator.innerText()).replace(/\s+/g, " ");
  const rows = () => page.locator(".queue li");
  const row = (text: string) => rows().filter({ hasText: text });
  const toggle = (name: string) => page.getByRole("button", { name: new RegExp(`^${name} \\d+$`) });
  const lists = (count: number) => expect.poll(() => rows().count(), PATIENTLY).toBe(count);
  const votesOn = async (id) => (await stack.events(id)).filter(({ type }) => type === "voted").map(({ data }) => data);
  async function open(agent: string, id: string, command = `rm -rf ${id}`, more = {}) {
    await agents[agent].propose(id, command, more);
    await go(`/requests/${id}?agent=${agent}`);
    await button(page, "Reject").click({ trial: true });
  }

  beforeAll(async () => {
    const files = { "work/a.txt": "a\n" };
    [stack, browser] = await Promise.all([Stack.start({ policy: POLICY, files }), launchBrowser()]);
    [ana, ben] = [await addPerson(stack, "ana", { roles: ["approver"] }), await addPerson(stack, "ben")];
    await addPerson(stack, "dana");
    for (const name of [...Object.keys(COMMANDS), "paired", "idle"]) agents[name] = await addHttpAgent(stack, name);
    for (let n = 0; n < 12; n++) {
      await Promise.all(
        Object.entries(COMMANDS).map(([name, command]) =>
          agents[name].propose(`${name}-${n}`, command(n), name === "builder" ? { context: { layers: ["keep"] } } : {}),
        ),
      );
    }
    page = await signedInWith(stack, browser, ana.token);
  });
  afterEach(() => expect(page.faults).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await stack?.dispose();
  });

  test.each([
    ["a desktop", { width: 1280, height: 800 }],
    ["a phone", PHONE],
  ])(
    "on %s, the one request in production leads 60, and each row has its risk, place and undo",
    async (_name, size) => {
      await page.setViewportSize(size);
      await go("/");
      await lists(60);
      expect(await textOf(rows().first())).toMatch(
        /^Deletes .*namespace payments PRODUCTION dangerous context production, namespace payments ops cannot be undone \d+ min left$/,
      );
      const box = await rows().first().boundingBox();
      expect(box.y + box.height).toBeLessThan(size.height);
      expect(await page.locator(".queue .production").count()).toBe(1);
      await row("rm -rf out-0").scrollIntoViewIfNeeded();
      await expect
        .poll(() => textOf(row("rm -rf out-0")))
        .toContain("dangerous its workspace builder can be undone if not too large");
      expect(await seriousAxeFindings(page)).toEqual([]);
      expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
    },
  );

  test("on a phone a group is rejected together, from a dialog whose buttons stay in sight", async () => {
    await button(page, "Groups").click();
    await page.locator(".groups li", { hasText: "tester" }).getByRole("button", { name: "Reject all 12" }).click();
    await agents.tester.propose("latecomer", COMMANDS.tester(99));
    await page.getByLabel("Note for the agent").fill("Use the reset endpoint.");
    await page.setViewportSize({ width: 375, height: 420 });
    expect(await page.locator(".dialog-body").evaluate((body) => body.scrollHeight > body.clientHeight)).toBe(true);
    const { y, height } = await dialogButton(page, "Reject them").boundingBox();
    expect(y + height).toBeLessThan(420);
    await dialogButton(page, "Reject them").click();
    await expect.poll(() => ana.inbox("tester"), PATIENTLY).toEqual(["latecomer"]);
    expect((await agents.tester.status("tester-11")).next).toContain("Use the reset endpoint.");
    await agents.tester.cancel("latecomer");
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  test("a tall dialog keeps its buttons at 1280 by 800", async () => {
    await open("builder", "tall", Array.from({ length: 40 }, (_, n) => `rm -rf tall-${n}`).join("; "));
    await button(page, "Grant").click();
    await page.getByRole("dialog").getByText("tall-39").waitFor();
    const { y, height } = await dialogButton(page, "Approve and grant").boundingBox();
    expect(y + height).toBeLessThan(800);
    await agents.builder.cancel("tall");
  });

  test("search, filters and 'mine to answer' narrow the list", async () => {
    await go("/");
    await lists(48);
    await page.getByLabel("Search").fill("STAGING web-1");
    await lists(3);
    await button(page, "Show 45 hidden").click();
    await toggle("Mine to answer").click();
    await lists(36);
    await toggle("No full undo").click();
    await lists(24);
    await page.getByLabel("Agent").selectOption("ops");
    await lists(12);
    await toggle("Production").click();
    await lists(1);
    await button(page, "Show 47 hidden").click();
  });

  test("someone outside the route sees why they cannot answer, and no raw action", async () => {
    const asked = [];
    page.on("request", (request) => request.url().includes("/v1/requests/reports") && asked.push(request.url()));
    await go("/requests/reports-0?agent=reports");
    await sees(page, "You cannot answer this. The route data is answered by dana.");
    expect([await button(page, "Approve").isDisabled(), await button(page, "Reject").isDisabled(), asked]).toEqual([
      true,
      true,
      [],
    ]);
  });

  test("after 'Clear answered', J goes on from the same place; and a double click is one vote", async () => {
    await go("/requests/builder-4?agent=builder");
    await page.getByLabel("Agent").selectOption("builder");
    await ben.vote("builder-3", "reject");
    await button(page, "Approve").click({ trial: true });
    await button(page, "Approve").evaluate((approve) => [approve.click(), approve.click()]);
    await sees(page, "Your approval was counted.");
    await row("rm -rf out-3").getByText("rejected").waitFor();
    await button(page, "Clear answered").click();
    await lists(11);
    await page.keyboard.press("j");
    await page.waitForURL(/builder-5/);
    expect(await votesOn("builder-4")).toHaveLength(1);
    await page.getByLabel("Agent").selectOption("");
  });

  test("the rest is cleared group by group", async () => {
    await go("/");
    for (const count of [12, 11, 10]) {
      await button(page, `Reject all ${count}`).click();
      await dialogButton(page, "Reject them").click();
      await page.getByRole("dialog").waitFor({ state: "detached" });
    }
    await page.getByRole("heading", { name: "13 waiting" }).waitFor();
    await toggle("Mine to answer").click();
    await expect.poll(() => toggle("Mine to answer").innerText(), PATIENTLY).toBe("Mine to answer 1");
    await button(page, "Clear answered").click();
    await lists(1);
    expect(await ana.inbox("ops")).toEqual(["ops-8"]);
    await toggle("Mine to answer").click();
  });

  test("someone who has voted cannot again, and a revoked person's vote and a revoked agent's request say so", async () => {
    const carl = await addPerson(stack, "carl");
    await open("paired", "both");
    await carl.approve("both");
    await sees(page, "needs 1 more approval");
    await operator("DELETE", "/v1/people/carl");
    await sees(page, "carl has been revoked, so this no longer counts");
    await sees(page, "needs 2 more approvals");
    await button(page, "Approve").click();
    await sees(page, "You cannot approve this. You already approved it (through web), and one person counts once.");
    expect([await button(page, "Approve").isDisabled(), await button(page, "Grant").isDisabled()]).toEqual([
      true,
      true,
    ]);

    await ben.vote("both", "modify", { action: { kind: "shell", command: "rm -rf more" } });
    await sees(page, "Your approval was counted, and has lapsed since.");
    await button(page, "Approve").click({ trial: true });

    await open("paired", "orphan");
    await operator("DELETE", "/v1/agents/paired");
    await sees(page, "You cannot approve this. Its agent has been revoked or has expired, so nothing would run.");
    await row("rm -rf orphan").getByText("agent revoked").waitFor();
    expect([await button(page, "Approve").isDisabled(), await button(page, "Reject").isDisabled()]).toEqual([
      true,
      false,
    ]);
  });

  test("an answer that is not sent, or is refused, says so after the approver has moved on", async () => {
    await agents.builder.propose("next", "rm -rf next");
    await open("builder", "lost");
    const held = [];
    await page.route("**/votes*", (route) => held.push(route), { times: 1 });
    await page.keyboard.press("Shift+A");
    await expect.poll(() => held.length, PATIENTLY).toBe(1);
    await page.keyboard.press("k");
    await held[0].abort();
    await sees(page, "Your approval was not sent: rm -rf lost");
    await page.reload();
    await row("rm -rf lost").getByText("not sent").waitFor();
    await button(page, "Dismiss").click();

    await page.route("**/votes*", (late) => ben.vote("next", "reject").then(() => late.continue()), { times: 1 });
    await go("/requests/next?agent=builder");
    await button(page, "Approve").click();
    await page.getByRole("link", { name: "Activity" }).click();
    await sees(page, /Your approval was refused: rm -rf next.*already rejected by ben/);
    await button(page, "Dismiss").click();
  });

  test("while Temporal is down a vote is shown as stored, and a later rejection wins over it", async () => {
    await open("builder", "stored", "rm -rf work");
    const temporal = stack.serverPid("temporal");
    process.kill(temporal, "SIGSTOP");
    try {
      await button(page, "Approve").click();
      await sees(page, "Your approval is stored, and waits to be counted.");
      const rejection = await ben.http("POST", "/v1/requests/stored/votes?wait=0", { choice: "reject" });
      expect(rejection).toMatchObject({ status: 202, body: { uncounted: [{ voter: "ana" }, { voter: "ben" }] } });
      await expect
        .poll(() => page.locator(".votes small").allInnerTexts(), PATIENTLY)
        .toEqual(Array(2).fill("stored, and waits to be counted"));
      expect((await stack.cli("pending", "stored")).stdout).toContain("ana: approve, stored and waiting to be counted");
      await go("/overview");
      await sees(page, "1 answer of yours is stored and not yet counted");
    } finally {
      process.kill(temporal, "SIGCONT");
    }
    await sees(page, /Your approval was refused: rm -rf work.*already rejected by ben/);
    await button(page, "Dismiss").click();
    await expect
      .poll(() => votesOn("stored"), PATIENTLY)
      .toMatchObject([
        { voter: "ben", counted: true },
        { voter: "ana", counted: false },
      ]);
  });

  test("changes that could not be applied are not called an exit code", async () => {
    await agents.builder.hold("stale", "rm -rf work");
    await go("/requests/stale?agent=builder");
    await page.locator(".request header").getByText("can be undone", { exact: true }).waitFor();
    writeFileSync(stack.path("work/a.txt"), "edited meanwhile\n");
    await button(page, "Approve").click();
    await page
      .locator(".answer-bar")
      .getByText("Nothing was applied, because work/a.txt changed after the action began.")
      .waitFor();
    expect(await textOf(page.locator(".answer-bar"))).not.toContain("exit code");
    expect((await stack.cli("audit", "explain", "stale")).stdout).not.toContain("exit code");
  });

  test("a rehearsal that failed says so before anyone approves it", async () => {
    await agents.builder.hold("failing", "rm missing.txt && rm -rf work");
    await go("/requests/failing?agent=builder");
    await page.getByRole("heading", { name: "Fails with exit code 1, and changes no file" }).waitFor();
    await sees(page, "Measured: Fails with exit code 1");
  });

  test("a request's link survives signing in from another tab, and a spent link says so to someone signed in", async () => {
    const visitor = await openPage(browser, `${stack.urls.httpUrl}/requests/ops-8?agent=ops`);
    await sees(visitor, "holdpoint login");
    const { url } = (await ben.http("POST", "/v1/sign-in-links", {})).body;
    const tab = await visitor.context().newPage();
    await tab.goto(url);
    for (const each of [tab, visitor]) expect(await textOf(each.locator("pre.action"))).toBe(DANGER);
    await tab.goto(url);
    await sees(tab, /This link has been used.*You are still signed in as ben/);

    const key = await tab.evaluate(() => localStorage.getItem("holdpoint.key"));
    await button(tab, "Sign out").click();
    await sees(visitor, "holdpoint login");
    // As a tab that has not noticed would poll.
    for (let poll = 0; poll < 45; poll++)
      expect((await fetch(`${stack.urls.httpUrl}/v1/stops`, { headers: { "x-holdpoint-key": key } })).status).toBe(401);
    await tab.goto((await ben.http("POST", "/v1/sign-in-links", {})).body.url);
    await button(tab, "Sign out").waitFor();
    await visitor.context().close();
  });

  test("agents are listed as they stand, with their limits, and a second stop keeps its reason", async () => {
    await operator("POST", "/v1/stops", { group: "bots", reason: "Bad deploy" });
    await operator("POST", "/v1/stops", { group: "bots", reason: "Also leaking" });
    await operator("POST", "/v1/stops", { agent: "tester", kind: "pause" });
    await operator("POST", "/v1/stops", { agent: "ops", session: "s1", kind: "pause" });
    await go("/agents");
    await expect
      .poll(() => page.locator(".feed .badge").allInnerTexts(), PATIENTLY)
      .toEqual(
        Object.values({
          builder: "active",
          cli: "active",
          docs: "stopped",
          idle: "active",
          ops: "partly paused",
          paired: "revoked",
          reports: "active",
          tester: "paused",
        }),
      );
    expect(await textOf(page.locator(".notices .banner.bad"))).toMatch(
      /the group bots.*Bad deploy Again by operator at .* Also leaking$/,
    );
    const reasons =
      "SELECT JSONExtractString(data, 'reason') AS reason FROM events WHERE type = 'stopped' AND reason != '' ORDER BY seq";
    expect(await stack.sql(reasons)).toEqual([{ reason: "Bad deploy" }, { reason: "Also leaking" }]);

    await go("/agents/idle");
    await sees(page, /0 of 40.*no session has begun/);
    for (const [path, error] of [
      ["/agents/nobody", "There is no agent nobody."],
      ["/sessions/nothing", "The record has no session nothing."],
    ]) {
      await go(path);
      await sees(page, error);
      expect(await page.locator("main").locator("h1, h2, button").count()).toBe(0);
    }
  });

  test("with the built-in identities revoked, what can work does, and the remedy that is given works", async () => {
    const remedyIn = ({ stdout, stderr }) => /`holdpoint (\w+ add [^`]+)`/.exec(stdout + stderr)[1].split(" ");
    const old = stack.token("approver");
    await stack.cli("people", "revoke", "approver");
    const results = await Promise.all([stack.cli("pending"), stack.cli("grants", "list"), stack.cli("login")]);
    expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
    await stack.cli(...remedyIn(await stack.cli("approve", "lost")));
    expect((await stack.cli("approve", "lost")).stdout).toContain("approved");
    expect((await stack.http(old, "GET", "/v1/requests")).status).toBe(401);

    await stack.cli("agents", "revoke", "cli");
    await stack.cli(...remedyIn(await stack.cli("run", "--", "ls")));
    expect(await stack.cli("run", "--", "ls")).toMatchObject({ code: 0, stdout: "work\n" });
  });
});
