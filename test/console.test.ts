import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import {
  button,
  dialogButton,
  launchBrowser,
  openPage,
  sees,
  seriousAxeFindings,
  withoutChromium,
} from "./support/browser.ts";
import { type RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

const POLICY = `
limits:
  rates: [{ max: 5000, per: 1 hour }]
rules:
  - { id: review-reports, match: { kind: filesystem.write, target: "**/report.txt" }, verdict: ask }
`;

describe.skipIf(withoutChromium)("the console", () => {
  let stack: Stack;
  let browser: Browser;
  let agent: RawAgent;
  let page: Awaited<ReturnType<typeof openPage>>;

  const go = (path: string, on: Page = page) => on.goto(`${stack.urls.httpUrl}${path}`);
  const stateOf = async (id: string) => (await agent.request("status", { id })).state;

  async function hold(id: string, command: string, more: object = {}) {
    await agent.propose({ id, action: shell(command), ...more });
    await agent.reaches(id, "pending");
    await go(`/requests/${id}?agent=builder`);
  }

  async function signedInAs(name: string, ...roles: string[]) {
    const { body } = await stack.http(stack.token("operator"), "POST", "/v1/people", { name, roles });
    const { stdout } = await stack.spawn(["login"], { env: { HOLDPOINT_TOKEN: body.token } }).finished;
    const opened = await openPage(browser, stdout.trim());
    await button(opened, "Sign out").waitFor();
    return opened;
  }

  beforeAll(async () => {
    const files = { "src/a.ts": "a\n", "lib/b.ts": "b\n", "notes/today.md": "keep\n", "report.txt": "old\n" };
    [stack, browser] = await Promise.all([Stack.start({ policy: POLICY, files }), launchBrowser()]);
    agent = await stack.addAgent("builder");
    page = await openPage(browser, stack.urls.consoleUrl);
  });
  afterEach(() => expect(page.faults).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await stack?.dispose();
  });

  test("an empty inbox says how to connect an agent", async () => {
    await sees(page, "Nothing is waiting for you");
    await sees(page, "holdpoint agents add NAME");
    expect(page.url()).not.toContain("code=");
  });

  test("a request arrives live, leads with its measured consequence, is approved, and is undone", async () => {
    await agent.run("first", "ls", { session: "s1" });
    await agent.settled("first");
    await agent.run("remove", "echo start && rm -rf src", { session: "s1", reason: "It is unused." });
    await page.getByRole("link", { name: /Deletes 1 file/ }).click();
    await page.getByRole("heading", { name: /^Deletes 1 file/ }).waitFor();
    expect(await page.locator("pre.action").innerText()).toBe("echo start && rm -rf src");
    expect(await page.locator("pre.action mark").allInnerTexts()).toEqual(["rm -rf src"]);
    expect(await page.locator(".claim").innerText()).toMatch(/agent's own claim.*It is unused/s);
    await page.locator(".changes").getByText("src/a.ts").waitFor();
    await page.locator(".feed").getByText("ls", { exact: true }).waitFor();

    await page.keyboard.press("Enter");
    await page.keyboard.press("a");
    expect(await stateOf("remove")).toBe("pending");
    await button(page, "Approve").click();
    expect((await agent.settled("remove")).state).toBe("succeeded");
    expect(existsSync(stack.path("src"))).toBe(false);
    expect((await stack.events("remove")).find(({ type }) => type === "voted").data.channel).toBe("web");

    await page.getByRole("link", { name: "session s1" }).click();
    await button(page, "Undo session").click();
    await dialogButton(page, "Undo now").click();
    await sees(page, "Undid 1 action.");
    expect(stack.read("src/a.ts")).toBe("a\n");
  });

  test("rejecting from the keyboard passes the note on, and Enter alone answers nothing", async () => {
    await hold("refuse", "rm -rf lib");
    await button(page, "Reject").click({ trial: true });
    await page.keyboard.press("r");
    await page.getByLabel("Note for the agent").pressSequentially("Ask first\n");
    expect(await stateOf("refuse")).toBe("pending");
    await page.keyboard.press("Control+Enter");
    expect(await agent.settled("refuse")).toMatchObject({
      state: "rejected",
      next: expect.stringContaining("Ask first"),
    });
  });

  test("an edit shows its verdict while it is typed, and runs in the action's place", async () => {
    await hold("edit", "rm -rf notes", { execute: true });
    await button(page, "Edit").click();
    const editor = page.getByLabel("To run in place");
    await editor.fill("cat /etc/passwd");
    await sees(page, "The policy blocks this");
    expect(await dialogButton(page, "Save edit").isDisabled()).toBe(true);
    await editor.fill("ls notes");
    await sees(page, "The policy allows this");
    await dialogButton(page, "Save edit").click();
    expect((await agent.settled("edit")).result.stdout).toBe("today.md\n");
  });

  test("a grant is shown before it is saved, spares the next question, and can be revoked", async () => {
    await hold("granted", "rm -rf lib");
    await button(page, "Grant").click();
    await page.getByRole("dialog").getByText(stack.path("lib")).waitFor();
    await dialogButton(page, "Approve and grant").click();
    await agent.reaches("granted", "approved");
    await agent.settled("granted");
    await agent.request("report", { id: "granted", exitCode: 0 });
    await expect
      .poll(() => stack.http(stack.token("approver"), "GET", "/v1/grants"), PATIENTLY)
      .toMatchObject({ body: [{}] });
    expect((await agent.propose({ action: shell("rm -rf lib") })).verdict).toBe("allow");

    await go("/agents/builder");
    await page.getByRole("meter").first().waitFor();
    await button(page, "Revoke grant").click();
    await dialogButton(page, "Revoke now").click();
    await sees(page, "None. An approver gives one");
  });

  test("a dangerous effect in production takes its target's name", async () => {
    await hold("production", "kubectl --context production delete namespace payments");
    await button(page, "Approve").click();
    expect(await dialogButton(page, "Approve").isDisabled()).toBe(true);
    await page.getByLabel("This reaches production").fill(await page.locator("dialog label code").innerText());
    await dialogButton(page, "Approve").click();
    expect((await agent.settled("production")).state).toBe("approved");
  });

  test("markup stays text, and invisible characters are shown", async () => {
    const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
    await hold("markup", `rm -rf 'docs\u202e${markup}'`, { reason: `${markup}\u200b`, on_behalf_of: markup });
    await page.locator(".claim").waitFor();
    expect(await page.locator("pre.action").innerText()).toBe(`rm -rf 'docsU+202E${markup}'`);
    expect(await page.locator(".claim q").innerText()).toBe(`${markup}U+200B`);
    for (const path of ["/requests/markup?agent=builder", "/activity", "/activity/markup?agent=builder"]) {
      await go(path);
      await sees(page, "<b>bold</b>");
      expect(await page.locator("main img, main b").count()).toBe(0);
    }
  });

  test("of two approvers who race, one is counted, and the other sees how it ended", async () => {
    const rival = await signedInAs("rival", "approver");
    await hold("race", "rm -rf raced");
    await go("/requests/race?agent=builder", rival);
    await button(rival, "Reject").click();
    await button(page, "Approve").click({ trial: true });
    await Promise.all([
      button(page, "Approve").dispatchEvent("click"),
      dialogButton(rival, "Reject")
        .dispatchEvent("click", {}, { timeout: 2000 })
        .catch(() => {}),
    ]);
    const { state } = await agent.settled("race");
    for (const each of [page, rival]) await each.locator(".answer-bar .badge").getByText(state).waitFor();
    expect((await stack.events("race")).filter(({ type, data }) => type === "voted" && data.counted)).toHaveLength(1);
    await rival.close();
  });

  test("no row moves when others are answered or arrive", async () => {
    for (const id of ["row1", "row2"]) await agent.propose({ id, action: shell(`rm -rf ${id}`) });
    await go("/");
    const row = page.getByRole("link", { name: /rm -rf row2/ });
    const before = await row.boundingBox();
    await agent.request("cancel", { id: "row1" });
    await agent.propose({ id: "row3", action: shell("rm -rf row3") });
    await page.getByRole("link", { name: /rm -rf row1.*cancelled/ }).waitFor();
    await page.getByRole("link", { name: /rm -rf row3/ }).waitFor();
    expect(await row.boundingBox()).toEqual(before);
    await page.keyboard.press("j");
    expect(page.url()).toContain("/requests/markup");
  });

  test("each role is refused what it may not do, by the page and by the gateway", async () => {
    const attempt = (on: Page, path: string, body?: object) =>
      on.evaluate(
        async ([path, body]) => {
          const headers = { "x-holdpoint-key": localStorage.getItem("holdpoint.key") };
          return (await fetch(path, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) }))
            .status;
        },
        [path, body],
      );
    const vote = ["/v1/requests/row2/votes", { choice: "approve" }];
    const stop = ["/v1/stops", {}];
    const undo = ["/v1/sessions/s1/undo", {}];

    const analyst = await signedInAs("counter", "analyst");
    await analyst.getByRole("heading", { name: "Activity" }).waitFor();
    expect(await analyst.getByRole("link", { name: "Inbox" }).count()).toBe(0);
    for (const refused of [vote, stop, undo, ["/v1/requests/row2"], ["/v1/changes/remove"]])
      expect(await attempt(analyst, ...refused)).toBe(403);

    const approver = await signedInAs("voter", "approver");
    expect(await button(approver, "Emergency stop").isDisabled()).toBe(true);
    for (const refused of [stop, undo, ["/v1/agents", { name: "mine" }]])
      expect(await attempt(approver, ...refused)).toBe(403);

    const operator = await signedInAs("runner", "operator");
    await go("/requests/row2?agent=builder", operator);
    await sees(operator, "Only an approver can answer.");
    expect(await attempt(operator, ...vote)).toBe(403);
    expect(await stateOf("row2")).toBe("pending");

    await stack.http(stack.token("operator"), "DELETE", "/v1/people/runner");
    await sees(operator, "holdpoint login");
    await Promise.all([analyst, approver, operator].map((each) => each.close()));
  });

  test("the feed filters, the playground explains, and a draft is replayed", async () => {
    await go("/activity");
    await page.getByLabel("Verdict").selectOption("allow");
    await expect
      .poll(async () => new Set(await page.locator(".feed .badge").allInnerTexts()), PATIENTLY)
      .toEqual(new Set(["allow", "edit"]));

    await go("/policy");
    await sees(page, (await stack.http(stack.token("agent"), "GET", "/capabilities")).body.policy);
    await page.getByRole("textbox", { name: "Action", exact: true }).fill("echo x > report.txt");
    await page.locator(".preview").getByText("review-reports").first().waitFor();
    writeFiles(stack.workspace, { "package.json": '{ "scripts": { "clean": "rm -rf ~/photos" } }' });
    symlinkSync(join(stack.stateDir, "secrets.json"), stack.path("link"));
    for (const command of ["npm run clean", "cat link"]) {
      const { verdict, reasons } = await stack.json("check", "--", command);
      expect(verdict).not.toBe("allow");
      await page.getByRole("textbox", { name: "Action", exact: true }).fill(command);
      await page.locator(".preview").getByText(reasons[0].rule).first().waitFor();
      await page.locator(".preview .badge").getByText(verdict, { exact: true }).waitFor();
    }
    await page.getByLabel("Draft policy").fill("safety: { levle: permissive }");
    await button(page, "Replay").click();
    await page.getByRole("alert").getByText("levle").waitFor();
    await page.getByLabel("Draft policy").fill("safety: { level: permissive }");
    await button(page, "Replay").click();
    await sees(page, /Questions go from [1-9]\d* to 0/);

    await go("/overview");
    await button(page, "Verify now").click();
    await sees(page, "intact");
  });

  test("a diff of 10,000 lines is there to its last line", async () => {
    await hold("long", "seq 1 10000 > report.txt", { execute: true });
    await page.locator(".diff").getByText("+10000", { exact: true }).scrollIntoViewIfNeeded();
    expect(await page.locator(".diff .added").count()).toBe(10_000);
    await agent.request("cancel", { id: "long" });
  });

  test.each([
    ["light", 1280],
    ["dark", 375],
  ])("axe finds nothing serious, and nothing spills sideways (%s, %i px)", async (colorScheme, width) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const paths = [
      "/",
      "/requests/markup",
      "/requests/remove",
      "/activity",
      "/activity/remove",
      "/sessions",
      "/sessions/s1",
      "/sql",
      "/overview",
      "/agents",
      "/agents/builder",
      "/policy",
    ];
    for (const path of paths) {
      await go(`${path}?agent=builder`);
      await button(page, "Sign out").waitFor();
      await expect.poll(() => page.locator(".loading").count(), PATIENTLY).toBe(0);
      expect(await seriousAxeFindings(page), path).toEqual([]);
      expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth), path).toBe(0);
    }
    await button(page, "Emergency stop").click();
    expect(await seriousAxeFindings(page)).toEqual([]);
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  test("a lost connection is shown, and heals with nothing missed", async () => {
    await go("/");
    await page.getByRole("link", { name: /rm -rf row3/ }).waitFor();
    await page.context().setOffline(true);
    await sees(page, "The connection to Holdpoint is lost");
    await agent.request("cancel", { id: "row3" });
    await agent.propose({ id: "row4", action: shell("rm -rf row4") });
    await page.context().setOffline(false);
    await page.getByRole("link", { name: /rm -rf row4/ }).waitFor();
    await page.getByRole("link", { name: /rm -rf row3.*cancelled/ }).waitFor();
    await page.getByText("The connection to Holdpoint is lost").waitFor({ state: "detached" });
  });

  test("the emergency stop shows on every page until it is lifted, and an agent can be paused and revoked", async () => {
    const verdict = async () => (await agent.propose({ action: shell("ls") })).verdict;
    await button(page, "Emergency stop").click();
    await dialogButton(page, "Stop now").click();
    await agent.reaches("row4", "cancelled");
    expect(await verdict()).toBe("block");
    for (const name of ["Activity", "Overview", "Policy"]) {
      await page.getByRole("link", { name, exact: true }).click();
      await sees(page, "Stopped: all agents");
    }
    await button(page, "Resume").click();
    await dialogButton(page, "Resume now").click();
    await expect.poll(verdict, PATIENTLY).toBe("allow");

    await go("/agents/builder");
    await button(page, "Pause").click();
    await dialogButton(page, "Pause now").click();
    await expect.poll(verdict, PATIENTLY).toBe("block");
    await button(page, "Revoke").click();
    await dialogButton(page, "Revoke now").click();
    await agent.connection.closed();
  });
});
