import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { findOnPath } from "#client/search-path";
import type { Stack } from "./stack.ts";

const executablePath =
  process.env.CHROMIUM ??
  ["chromium", "chromium-browser", "google-chrome"].map((name) => findOnPath(name)).find(Boolean);

/** In CI the tests run all the same, and fail. */
export const withoutChromium = !executablePath && process.env.CI !== "true";
if (withoutChromium)
  console.warn("Chromium was not found, so the browser tests are skipped. Install it, or set CHROMIUM.");

export function launchBrowser() {
  if (!executablePath) throw new Error("Chromium was not found. Install it, or set CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A page in a fresh profile. `faults` gathers script errors, policy violations and requests to other hosts. */
export async function openPage(browser: Browser, url: string, options?: BrowserContextOptions) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(45_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => new URL(request.url()).hostname !== "127.0.0.1" && faults.push(request.url()));
  await page.goto(url);
  return Object.assign(page, { faults });
}

const axeSource = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export async function seriousAxeFindings(page: Page) {
  await page.evaluate(axeSource);
  const { violations } = await page.evaluate("axe.run({ preload: false })");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html.slice(0, 120)).join(" | ")}`);
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const dialogButton = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name, exact: true });
export const sees = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();

/** A page of its own for the holder of a token. */
export async function signedInWith(stack: Stack, browser: Browser, token: string, options?: BrowserContextOptions) {
  const page = await openPage(browser, (await stack.http(token, "POST", "/v1/sign-in-links", {})).body.url, options);
  await button(page, "Sign out").waitFor();
  return page;
}
