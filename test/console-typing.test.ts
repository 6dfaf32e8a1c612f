import { existsSync } from "node:fs";
import type { Browser } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { type Approver, addHttpAgent, addPerson } from "./support/approvers.ts";
import { button, dialogButton, launchBrowser, openPage, sees, withoutChromium } from "./support/browser.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

describe.skipIf(withoutChromium)("typing in the console while things change", () => {
  let stack: Stack;
  let browser: Browser;
  let agent: Awaited<ReturnType<typeof addHttpAgent>>;
  let colleague: Approver;
  let page: Awaited<ReturnType<typeof openPage>>;
  let votes: string[];

  beforeAll(async () => {
    [stack, browser] = await Promise.all([Stack.start({ files: { "keep/a.txt": "only copy\n" } }), launchBrowser()]);
    agent = await addHttpAgent(stack, "builder");
    colleague = await addPerson(stack, "colleague");
    await agent.propose("bystander", "rm -rf keep", { execute: true });
    await vi.waitFor(async () => expect((await agent.status("bystander")).state).toBe("pending"), PATIENTLY);
    page = await openPage(browser, stack.urls.consoleUrl);
    await button(page, "Sign out").waitFor();
    page.on("request", (request) => request.url().includes("/votes") && votes.push(request.url()));
  });
  afterEach(() => expect(page.faults).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await stack?.dispose();
  });

  /** Opens a request that is listed just after the bystander, once it takes answers. */
  async function open(id: string) {
    votes = [];
    await page.goto(`${stack.urls.httpUrl}/requests/${id}?agent=builder`);
    await page.locator("[aria-current=true]").waitFor();
    await button(page, "Reject").click({ trial: true });
  }

  async function openNew(id: string) {
    await agent.propose(id, `rm -rf ${id}`);
    await open(id);
  }

  /** As shortcuts, these keys would move to the bystander and approve it. */
  async function typesHarmlessly(id: string) {
    await page.keyboard.type("k, Ask Al");
    expect(new URL(page.url()).pathname).toBe(`/requests/${id}`);
    expect([votes, existsSync(stack.path("keep/a.txt"))]).toEqual([[], true]);
  }

  test("a note stays in its dialog when a colleague answers", async () => {
    await openNew("noted");
    await page.keyboard.press("r");
    await page.getByLabel("Note for the agent").pressSequentially("Not o");
    await colleague.vote("noted", "reject");
    await page.locator(".answer-bar").getByText("rejected").first().waitFor();
    await typesHarmlessly("noted");
    expect(await page.getByLabel("Note for the agent").inputValue()).toBe("Not ok, Ask Al");
    expect(await page.getByRole("dialog").innerText()).toContain("no longer waits");
    expect(await dialogButton(page, "Reject").isDisabled()).toBe(true);
  });

  test("a dialog cannot answer an action that was edited behind it", async () => {
    await openNew("edited");
    await page.keyboard.press("g");
    await dialogButton(page, "Approve and grant").click({ trial: true });
    await colleague.vote("edited", "modify", { action: { kind: "shell", command: "rm -rf more" } });
    await sees(page, "colleague has edited this action");
    await page.keyboard.press("Control+Enter");
    await typesHarmlessly("edited");
    expect(await page.getByRole("dialog").innerText()).toContain("has changed");
    await colleague.vote("edited", "reject");
  });

  test("a note whose dialog never opened is not taken for shortcuts, until Escape", async () => {
    await openNew("late");
    await colleague.vote("late", "reject");
    await page.locator(".answer-bar").getByText("rejected").first().waitFor();
    await page.keyboard.press("r");
    await typesHarmlessly("late");
    await sees(page, "Shortcuts are off");
    await page.keyboard.press("Escape");
    await page.keyboard.press("k");
    await page.waitForURL(/bystander/);
  });

  test("nor are keys after any other dialog is taken away", async () => {
    const operator = (method: string, query = "", body?: object) =>
      stack.http(stack.token("operator"), method, `/v1/stops${query}`, body);
    await operator("POST", "", { agent: "cli" });
    await open("bystander");
    await button(page, "Resume").click();
    await operator("DELETE", "?agent=cli");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await page.keyboard.press("Shift+A");
    await typesHarmlessly("bystander");
  });

  test("a dialog that its user closes leaves the shortcuts on", async () => {
    await openNew("wanted");
    await page.keyboard.press("r");
    await page.getByRole("dialog").waitFor();
    await page.keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    await page.keyboard.press("Shift+A");
    expect((await agent.settled("wanted")).state).toBe("approved");
  });
});
