// How quickly the console answers with 1,000 requests pending and a 10,000-line diff. Usage: npm run bench:console
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { findOnPath } from "#client/search-path";
import { percentile } from "./speed/report.ts";
import { startHoldpoint } from "./speed/systems.ts";

const [AGENTS, EACH, MOVES] = [100, 10, 20];

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return Math.round(performance.now() - start);
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-bench-")));
const holdpoint = await startHoldpoint(scratch);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? findOnPath("chromium") });

async function propose(agent: string, proposals: object[]): Promise<void> {
  const connection = await holdpoint.connect(agent);
  for (const proposal of proposals) {
    await connection.request(`holdpoint.agent.${agent}.propose`, JSON.stringify(proposal), { timeout: 30_000 });
  }
  await connection.close();
}

try {
  const command = "seq 1 10000 > report.txt";
  await propose("writer", [{ execute: true, approval_required: true, action: { kind: "shell", command } }]);
  for (let agent = 0; agent < AGENTS; agent++) {
    const actions = Array.from({ length: EACH }, (_, index) => ({ kind: "shell", command: `rm -rf old${index}` }));
    await propose(
      `agent${agent}`,
      actions.map((action) => ({ action })),
    );
  }

  const page = await browser.newPage();
  const inbox = await timed(() =>
    page.goto(holdpoint.consoleUrl).then(() =>
      page
        .locator(".queue li")
        .nth(AGENTS * EACH)
        .waitFor(),
    ),
  );
  const long = page.locator(".queue a", { hasText: "seq 1 10000" });
  await long.scrollIntoViewIfNeeded();
  const diff = await timed(() => long.dispatchEvent("click").then(() => page.locator(".diff .chunk").last().waitFor()));
  await page.locator(".queue a").first().dispatchEvent("click");
  const moves: number[] = [];
  while (moves.length < MOVES) {
    const painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";
    moves.push(await timed(() => page.keyboard.press("j").then(() => page.evaluate(painted))));
  }
  console.log(`Load ${loadavg()[0]?.toFixed(1)}, with Temporal still starting the requests' workflows`);
  console.log(`Signing in and showing ${AGENTS * EACH + 1} requests: ${inbox} ms`);
  console.log(`Opening a request with a diff of 10,000 lines: ${diff} ms`);
  console.log(`From a key to the next frame: p50 ${percentile(moves, 0.5)} ms, at most ${Math.max(...moves)} ms`);
} finally {
  await browser.close();
  await holdpoint.stop();
  rmSync(scratch, { recursive: true, force: true });
}
