import { once } from "node:events";
import { existsSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { button, launchBrowser, openPage, sees, seriousAxeFindings, withoutChromium } from "./support/browser.ts";
import { startOidcProvider } from "./support/oidc-provider.ts";
import { launch } from "./support/processes.ts";
import { shell } from "./support/raw-agent.ts";
import { HOLDPOINT, Stack } from "./support/stack.ts";

describe.skipIf(withoutChromium)("signing in", () => {
  let stack: Stack;
  let browser: Browser;
  let provider: Awaited<ReturnType<typeof startOidcProvider>>;

  /** `fetch` does not let a caller choose Host. */
  async function raw(method: string, path: string, headers: object, body?: object) {
    const [response] = await once(
      request(`${stack.urls.httpUrl}${path}`, { method, headers }).end(body && JSON.stringify(body)),
      "response",
    );
    return { status: response.statusCode, headers: response.headers, text: await text(response) };
  }

  async function newSession() {
    const code = new URL((await stack.json("login")).url).hash.replace("#code=", "");
    const reply = await raw("POST", "/console/session", {}, { code });
    const [setCookie] = reply.headers["set-cookie"];
    return { setCookie, cookie: setCookie.split(";")[0], "x-holdpoint-key": JSON.parse(reply.text).key };
  }

  async function throughProvider(account: string, path = "/") {
    const page = await openPage(browser, `${stack.urls.httpUrl}${path}`);
    await page.getByRole("link", { name: "Sign in with your organisation" }).click();
    await page.getByLabel("Account").fill(account);
    await page.keyboard.press("Enter");
    return page;
  }

  beforeAll(async () => {
    const port = await freePort();
    const groups = { sre: ["on-call", "staff"], visitor: ["staff"] };
    [provider, browser] = await Promise.all([
      startOidcProvider(`http://127.0.0.1:${port}/oidc/callback`, groups),
      launchBrowser(),
    ]);
    stack = new Stack({
      env: {
        ...provider.env,
        HOLDPOINT_OIDC_APPROVER_GROUPS: "leads, on-call",
        HOLDPOINT_OIDC_OPERATOR_GROUPS: "admins",
      },
    });
    await stack.up(port);
  });
  afterAll(async () => {
    await browser?.close();
    provider?.close();
    await stack?.dispose();
  });

  test("the link that `up` prints works once, and signing out ends the session", async () => {
    const page = await openPage(browser, stack.urls.consoleUrl);
    await button(page, "Sign out").waitFor();
    expect(await page.evaluate("document.cookie")).toBe("");
    const [{ name, value }] = await page.context().cookies();
    const session = {
      cookie: `${name}=${value}`,
      "x-holdpoint-key": await page.evaluate('localStorage.getItem("holdpoint.key")'),
    };

    const late = await openPage(browser, stack.urls.consoleUrl);
    await sees(late, "This link has been used or has expired");
    expect(await seriousAxeFindings(late)).toEqual([]);

    expect((await raw("GET", "/v1/requests", session)).status).toBe(200);
    await button(page, "Sign out").click();
    await sees(page, "holdpoint login");
    expect((await raw("GET", "/v1/requests", session)).status).toBe(401);
  });

  test("a session needs its cookie, its key, this host and this origin", async () => {
    const { setCookie, ...session } = await newSession();
    expect(setCookie).toMatch(/HttpOnly.*SameSite=Strict/);
    const statusWith = async (headers) => (await raw("DELETE", "/v1/stops", headers)).status;
    expect(await statusWith(session)).toBe(200);
    expect(await statusWith({ cookie: session.cookie })).toBe(401);
    expect(await statusWith({ "x-holdpoint-key": session["x-holdpoint-key"] })).toBe(401);
    expect(await statusWith({ ...session, origin: "http://127.0.0.1:3000" })).toBe(403);
    expect(await statusWith({ ...session, host: "rebound.example" })).toBe(403);
    expect((await raw("GET", "/", { host: "rebound.example" })).status).toBe(403);
    expect((await raw("POST", "/v1/sign-in-links", session, {})).status).toBe(403);
    expect((await raw("GET", "/", {})).headers["content-security-policy"]).toMatch(
      /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
  });

  test("an agent's token opens none of it", async () => {
    const paths = [
      "/console/session",
      "/console/live",
      "/console/agents",
      "/console/policy",
      "/v1/audit/activity",
      "/v1/stops",
      "/v1/grants",
    ];
    for (const path of paths) expect((await stack.http(stack.token("agent"), "GET", path)).status, path).toBe(403);
    expect((await stack.http(stack.token("agent"), "POST", "/v1/sign-in-links", {})).status).toBe(403);
    expect(
      (await stack.http(stack.token("approver"), "POST", "/v1/sign-in-links", { also: stack.token("agent") })).status,
    ).toBe(403);
    expect((await stack.json("check", "--", "holdpoint login")).verdict).toBe("block");
  });

  test("through OpenID Connect, groups give roles, and a request's link leads back to it", async () => {
    const agent = await stack.addAgent("builder");
    await agent.propose({ id: "held", action: shell("rm -rf src") });
    const page = await throughProvider("sre", "/requests/held?agent=builder");
    await button(page, "Approve").click();
    expect((await agent.settled("held")).state).toBe("approved");
    expect(await button(page, "Emergency stop").isDisabled()).toBe(true);
    expect((await stack.events("held")).find(({ type }) => type === "voted").data.voter).toMatch(/^sre-[\da-f]{10}$/);
    expect(page.faults).toEqual([]);
  });

  test("someone in no mapped group, or a made-up answer from the provider, gets no session", async () => {
    const page = await throughProvider("visitor");
    await sees(page, "You are in no group that has a role");
    await page.goto(`${stack.urls.httpUrl}/oidc/callback?code=guess&state=guess`);
    await sees(page, "Signing in failed");
    expect(
      await stack.sql("SELECT 1 FROM events WHERE type = 'access_refused' AND data LIKE '%visitor has no role%'"),
    ).toHaveLength(1);
  });

  test("failures are rate-limited, while valid tokens go on working", async () => {
    const statuses = [];
    // Enough that the limit is met even if its minute turns over meanwhile.
    for (let guess = 0; guess < 45; guess++)
      statuses.push((await raw("POST", "/console/session", {}, { code: `guess${guess}` })).status);
    expect(new Set(statuses)).toEqual(new Set([401, 429]));
    expect((await stack.cli("pending")).code).toBe(0);
  });

  test("`holdpoint demo` leads to a rehearsed deletion and a previewed push, and leaves nothing behind", async () => {
    const demo = launch([...HOLDPOINT, "demo", "--json"], { env: { HOLDPOINT_DIR: stack.stateDir } });
    try {
      await demo.printed(/"ready".*\n/);
      const { consoleUrl, workspace } = JSON.parse(demo.output.stdout);
      const page = await openPage(browser, consoleUrl);
      await page.getByRole("link", { name: /Deletes 200 files, 3 of them not in git/ }).click();
      expect(existsSync(`${workspace}/src/legacy`)).toBe(true);
      const reasons = await page.locator(".section", { hasText: "Why you are asked" }).locator("li code");
      await reasons.first().waitFor();
      expect(await reasons.allInnerTexts()).toEqual([...new Set(await reasons.allInnerTexts())]);
      await button(page, "Approve").click();
      await page.locator(".answer-bar .badge").getByText("succeeded").waitFor();
      expect(existsSync(`${workspace}/src/legacy`)).toBe(false);
      await page.getByRole("link", { name: /Drops 2 commits and adds 1 commit on agent\/tidy/ }).click();
      await page.locator(".diff .removed").getByText("Round refunds to the cent").waitFor();
      await button(page, "Sign out").click();
      const advice = await page.locator("pre", { hasText: "holdpoint login" }).innerText();
      const typed = launch(["sh", "-c", advice.replace("holdpoint login", `${HOLDPOINT.join(" ")} login`)]);
      await page.goto((await typed.finished).stdout.trim());
      await button(page, "Sign out").waitFor();
      expect((await demo.stop("SIGINT")).code).toBe(0);
      expect(existsSync(workspace)).toBe(false);
    } finally {
      await demo.stop();
    }
  });
});
