// One history, made by the real services, and what each page and command must say of it. Every expected value is worked
// out from the list in `beforeAll`.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { type Approver, addHttpAgent, addPerson } from "./support/approvers.ts";
import { button, launchBrowser, openPage, sees, signedInWith, withoutChromium } from "./support/browser.ts";
import { shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const SECRET = `ghp_${"Zx9Qw8Er7Ty6".repeat(3)}`;
const KEEP = "  - { id: keep-migrations, match: { kind: filesystem.delete, target: migrations/** }, verdict: block }\n";
const POLICY = `approvals:
  routes: [{ id: lenient, match: { agent: nightly }, timeout: 1s, fallback: allow }]
rules:
  - { id: cluster, match: { kind: [infra.write, infra.delete] }, verdict: ask }
${KEEP}`;
const FILES = {
  ...Object.fromEntries(
    ["data", "notes", "cache", "cache/old", "old", "later"].map((folder) => [`${folder}/a.txt`, "a\n"]),
  ),
  "migrations/001.sql": "SELECT 1;\n",
  "tidy.js": 'require("fs").rmSync("migrations/001.sql");\n',
};
const ERROR = "deployments.apps web not found";

describe.skipIf(withoutChromium)("a known history", () => {
  let stack: Stack;
  let browser: Browser;
  let page: Awaited<ReturnType<typeof openPage>>;
  let ana: Approver;
  let builder: Awaited<ReturnType<typeof addHttpAgent>>;
  let hash: string;

  const go = (path: string, on = page) => on.goto(`${stack.urls.httpUrl}${path}`);
  const panel = (title: string) =>
    page.locator("section.section", { has: page.getByRole("heading", { name: title, exact: true }) });
  const textOf = async (locator) => (await locator.innerText()).replace(/\s+/g, " ");
  const textsOf = async (locator) => (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " "));
  const feed = (on = page) => on.locator(".feed code").allInnerTexts();
  const timesOf = async (id: string, type: string) =>
    (await stack.sql(`SELECT time FROM events WHERE proposal_id = '${id}' AND type = '${type}' ORDER BY seq`)).map(
      ({ time }) => time,
    );

  beforeAll(async () => {
    [stack, browser] = await Promise.all([Stack.start({ policy: POLICY, files: FILES }), launchBrowser()]);
    ana = await addPerson(stack, "ana");
    const ben = await addPerson(stack, "ben");
    builder = await addHttpAgent(stack, "builder");
    const [nightly, ops] = [await addHttpAgent(stack, "nightly"), await addHttpAgent(stack, "ops")];
    const report = (agent, id, more = {}) =>
      stack.http(agent.token, "POST", `/v1/proposals/${id}/report`, { exitCode: 0, ...more });
    const own = (id, command, more = {}) => builder.propose(id, command, { session: "Morning", ...more });
    const held = async (id, command) => {
      await own(id, command, { execute: true });
      await vi.waitFor(async () => expect((await builder.status(id)).state).toBe("pending"), PATIENTLY);
    };

    await own("list", "ls"); // allow
    await report(builder, "list");
    await own("sudo", "sudo true"); // block
    await own("wipe", "rm -rf data"); // ask, with request 1, which gives a grant
    await ana.approve("wipe", { grant: { uses: 1 } });
    await builder.settled("wipe");
    await report(builder, "wipe");
    await own("again", "rm -rf data"); // allow, by that grant
    await report(builder, "again");
    await held("edited", "rm -rf notes"); // request 2, and then allow, as edited
    await ana.vote("edited", "modify", { action: shell("ls notes") });
    await builder.settled("edited");
    await own("offered", "rm -rf cache"); // ask, with request 3, and request 4 for the edit
    await ben.vote("offered", "modify", { action: shell("rm -rf cache/old") });
    await ana.approve("offered", { digest: (await ana.read("offered")).digest });
    await own("heir", "rm -rf cache/old"); // ask, and takes that approval
    await report(builder, "heir");
    await held("first", "rm -rf old"); // ask, with request 5, and undone
    await held("second", "rm -rf old"); // ask, and joins it
    await ben.approve("first");
    await builder.settled("second");
    await stack.json("undo", "first");
    await own("script", "node tidy.js", { execute: true }); // allowed on its text, and then block
    await builder.settled("script");
    await nightly.propose("unanswered", "rm -rf later"); // ask, with request 6, which nobody answers
    await nightly.settled("unanswered");
    const inCluster = (id, words) =>
      ops.propose(id, `kubectl --context staging -n payments ${words}`, { session: "deploy" });
    await inCluster("refused", "delete deployment api"); // ask, with request 7
    await ben.vote("refused", "reject");
    await inCluster("scale", "scale deployment web --replicas 0"); // ask, with request 8, and fails
    await ana.approve("scale");
    await ops.settled("scale");
    await report(ops, "scale", { exitCode: 1, error: ERROR });
    await own("waiting", "rm -rf later"); // ask, with request 9, which is still open

    hash = (await stack.http(builder.token, "GET", "/capabilities")).body.policy.slice(0, 12);
    await stack.sql("SELECT 1");
    page = await openPage(browser, stack.urls.consoleUrl);
    await button(page, "Sign out").waitFor();
  });
  afterEach(() => expect(page.faults).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await stack?.dispose();
  });

  test("explain says who allowed each action, in the terminal and on its page", async () => {
    const voted = async (voter, id, nth = 0) => `${voter} (through api, at ${(await timesOf(id, "voted"))[nth]})`;
    const by = (rules) => `${rules} (policy ${hash})`;
    const [{ grant, time }] = await stack.sql(
      "SELECT JSONExtractString(data, 'id') AS grant, time FROM events WHERE type = 'grant_given'",
    );
    const expected = {
      list: `Allowed by a rule: ${by("safety.level")}. No person was asked.`,
      sudo: `Nobody allowed it: it was blocked by ${by("policies.shell.sudo")}.`,
      wipe: `Allowed by the vote of ${await voted("ana", "wipe")}.`,
      again: `Allowed by a standing grant: ${grant}, which ana gave at ${time} on the request wipe.`,
      edited: `Edited by ${await voted("ana", "edited")}. The edit was allowed by ${by("safety.level")}.`,
      offered: `It did not run: ben edited it, and the agent was told to propose the edit instead, which ${await voted("ana", "offered", 1)} approved.`,
      heir: `Allowed by the vote of ${await voted("ana", "offered", 1)}, on the request offered for the same action, after an edit by ben.`,
      first: `Allowed by the vote of ${await voted("ben", "first")}.`,
      second: `Allowed by the vote of ${await voted("ben", "first")}, on the request first for the same action.`,
      script: `Nobody allowed it: it was blocked by ${by("keep-migrations")}.`,
      unanswered: `Allowed by the fallback: it was not approved in time. It asked because of ${by("mass_deletion, safety.level")}.`,
      refused: `Nobody allowed it: it was rejected by ${await voted("ben", "refused")}.`,
      scale: `Allowed by the vote of ${await voted("ana", "scale")}.`,
      waiting: `Nobody allowed it: it asked because of ${by("mass_deletion, safety.level")}, and is pending.`,
    };
    const answers = Object.keys(expected).map(async (id) => [
      id,
      (await ana.http("GET", `/v1/audit/proposals/${id}`)).body.answer,
    ]);
    expect(Object.fromEntries(await Promise.all(answers))).toEqual(expected);
    const { stdout } = await stack.cli("audit", "explain", "edited");
    expect(stdout.split("\n")[0]).toBe(expected.edited);
    expect(stdout).toMatch(/Action +ls notes\n +Proposed as +rm -rf notes\n/);
    await go("/activity/edited?agent=builder");
    await sees(page, expected.edited);
    expect((await stack.cli("audit", "explain", "first")).stdout).toMatch(/Outcome +succeeded, then undone\n/);
  });

  test("each request has its row, and only the open one is pending", async () => {
    const rows = await stack.sql("SELECT proposal_id, outcome, voters FROM approvals ORDER BY requested_at");
    expect(rows.map((row) => Object.values(row).join(" ").trim())).toEqual([
      "wipe approved ana",
      "edited edited ana",
      "offered edited ben",
      "offered approved ana",
      "first approved ben",
      "unanswered fallback",
      "refused rejected ben",
      "scale approved ana",
      "waiting pending",
    ]);
  });

  test("every number on Overview", async () => {
    const closers = [
      ["wipe", "approved"],
      ["edited", "modified"],
      ["offered", "modified"],
      ["offered", "approved", 1],
      ["first", "approved"],
      ["unanswered", "approved"],
      ["refused", "ended"],
      ["scale", "approved"],
    ];
    const waits = [];
    for (const [id, closer, nth = 0] of closers)
      waits.push(Date.parse((await timesOf(id, closer))[0]) - Date.parse((await timesOf(id, "requested"))[nth]));
    waits.sort((first, second) => first - second);
    // Of eight waits, the median lies halfway from the fourth to the fifth, and p90 three tenths from the seventh to the last.
    const { total } = (await ana.http("GET", "/v1/audit/waits")).body;
    expect(total.median).toBeCloseTo((waits[3] + waits[4]) / 2000, 2);
    expect(total.p90).toBeCloseTo((waits[6] + 0.3 * (waits[7] - waits[6])) / 1000, 2);
    const shown = (seconds) => `${seconds < 10 ? Number(seconds.toFixed(1)) : Math.round(seconds)} s`;

    await go("/overview");
    await expect
      .poll(() => textsOf(page.locator(".figure")), PATIENTLY)
      .toEqual([
        "14 actions, 2 blocked",
        "64.3 per 100 actions, 9 requests",
        `${shown(total.median)} median of 8 closed requests, ${shown(total.p90)} at p90`,
      ]);
    const sum = (titles, name) =>
      titles.reduce((all, title) => all + Number(new RegExp(`${name} (\\d+)`).exec(title)[1]), 0);
    const bars = await panel("Verdicts").locator("title").allTextContents();
    expect(["allow", "ask", "block"].map((name) => sum(bars, name))).toEqual([3, 9, 2]);
    await expect
      .poll(() => textsOf(panel("Busiest agents").locator("li")), PATIENTLY)
      .toEqual(["builder 11", "ops 2", "nightly 1"]);
    // Seven removals asked. Five were the agents' own to run, so that nothing counted their files.
    expect(await textsOf(panel("Busiest rules").locator("li"))).toEqual([
      "safety.level 7",
      "mass_deletion 5",
      "cluster 2",
      "keep-migrations 1",
      "policies.shell.sudo 1",
    ]);
    expect(await textOf(panel("Alerts"))).toBe("Alerts None in this period.");
  });

  test("the chain is called intact only as far as it was verified", async () => {
    const [{ events }] = await stack.sql("SELECT count() AS events FROM events");
    await go("/overview");
    await sees(page, "not verified yet");
    await button(page, "Verify now").click();
    const chain = async () => (await textOf(panel("Audit chain").locator(".facts"))).replace(/at [\d:]+ /, "");
    await expect.poll(chain, PATIENTLY).toBe(`State intact Verified ${events} events, Events ${events}`);
    await addPerson(stack, "newcomer");
    await stack.sql("SELECT 1");
    await page.reload();
    await expect
      .poll(chain, PATIENTLY)
      .toBe(
        `State intact up to event ${events} Verified ${events} events, Not verified 1 newer event Events ${events + 1}`,
      );
  });

  test("replay goes by what was measured, lists every change, and keeps its draft", async () => {
    const replayed = async (draft) => {
      await page.getByLabel("Draft policy").fill(draft);
      await button(page, "Replay").click();
      return textOf(panel("Replay a draft").getByRole("status"));
    };
    await go("/policy");
    // An edit is not replayed, so the action that was edited still asks: ten do, with the nine above.
    expect(await replayed(POLICY)).toBe(
      "0 of 14 actions would be decided differently. Questions go from 10 to 10, and blocks from 2 to 2.",
    );
    // The last test runs the script without the rule, to see that this is so.
    expect(await replayed(POLICY.replace(KEEP, ""))).toBe(
      "1 of 14 actions would be decided differently. Questions go from 10 to 10, and blocks from 2 to 1.",
    );
    expect(await textsOf(page.locator(".replayed li"))).toEqual([
      "block → allow 1 action of builder, by safety.level (was keep-migrations) node tidy.js",
    ]);

    const draft = `${POLICY}  - { id: no-rm, match: { program: rm }, verdict: block }\n`;
    const sentence =
      "9 of 14 actions would be decided differently. Questions go from 10 to 2, and blocks from 2 to 11.";
    expect(await replayed(draft)).toBe(sentence);
    await button(page, "Show 1 more").click();
    expect(await textsOf(page.locator(".replayed li"))).toEqual([
      "ask → block 4 actions of builder, by no-rm (was mass_deletion, safety.level), 1 refused by a person rm -rf data rm -rf cache rm -rf cache/old rm -rf later",
      "ask → block 3 actions of builder, by no-rm (was safety.level), 1 refused by a person rm -rf notes rm -rf old rm -rf old",
      "ask → block 1 action of nightly, by no-rm (was mass_deletion, safety.level) rm -rf later",
      "allow → block 1 action of builder, by no-rm (was standing_grant) rm -rf data",
    ]);
    await page.getByRole("link", { name: "rm -rf notes" }).click();
    await page.getByRole("heading", { name: "Proposal" }).waitFor();
    await page.goBack();
    await sees(page, sentence);
    expect(await page.getByLabel("Draft policy").inputValue()).toBe(draft);

    writeFileSync(join(stack.root, "draft.yaml"), draft);
    const { changes } = await stack.json("policy", "replay", join(stack.root, "draft.yaml"), "--all");
    expect(changes.map(({ examples }) => examples.length)).toEqual([4, 3, 1, 1]);
  });

  test("a request shows its edit, its grant, its error and its undo", async () => {
    await go("/requests/edited?agent=builder");
    expect(await page.locator(".request h2").first().innerText()).toMatch(/^Lists notes/);
    expect([await textOf(page.locator("pre.action")), await textOf(page.locator("pre.original"))]).toEqual([
      "ls notes",
      "rm -rf notes",
    ]);
    await go("/requests/wipe?agent=builder");
    expect(await textOf(page.locator(".standing-grant"))).toMatch(
      /^builder was allowed to do this without asking, .* 1 time, .*\/data Given by ana\./,
    );
    await go("/requests/scale?agent=ops");
    expect(await textOf(page.locator("pre.error"))).toBe(ERROR);

    for (const path of ["/requests/first", "/activity/first"]) {
      await go(`${path}?agent=builder`);
      expect(await textOf(page.locator(".undone"))).toMatch(/^Undone by operator at/);
    }
    for (const path of ["/activity/first", "/sessions/Morning"]) {
      await Promise.all([page.waitForResponse(/undoable/), go(`${path}?agent=builder`)]);
      await page.locator(".timeline").waitFor();
      expect(await page.getByRole("button", { name: /^Undo/ }).count()).toBe(0);
    }
    await go("/activity?agent=builder");
    await expect
      .poll(() => page.locator(".feed .state").allInnerTexts(), PATIENTLY)
      .toEqual([
        "pending",
        "blocked",
        "succeeded",
        "undone",
        "succeeded (its own word)",
        "edited, not run",
        "edited, succeeded",
        "succeeded (its own word)",
        "succeeded (its own word)",
        "blocked",
        "succeeded (its own word)",
      ]);
    await go("/activity?risk=dangerous&target=notes");
    await expect.poll(feed, PATIENTLY).toEqual(["rm -rf notes → ls notes"]);
  });

  test("actions and sessions are found by place, session and time, from the address", async () => {
    const inPayments = ["scale deployment web --replicas 0", "delete deployment api"].map(
      (words) => `kubectl --context staging -n payments ${words}`,
    );
    expect((await stack.json("audit", "find", "--target", "payments")).proposals.map(({ summary }) => summary)).toEqual(
      inPayments,
    );
    await go("/activity");
    await page.getByLabel("Place").fill("PAYMENTS");
    await expect.poll(feed, PATIENTLY).toEqual(inPayments);
    await page.reload();
    await page.getByRole("link", { name: "Sessions" }).click();
    await expect.poll(feed, PATIENTLY).toEqual(["deploy"]);
    await page.getByLabel("Place").fill("");
    await expect
      .poll(() => page.locator(".feed .state").allInnerTexts(), PATIENTLY)
      .toEqual(["11 actions, 7 asked, 2 blocked", "2 actions, 2 asked, 0 blocked"]);

    const [[since], [until]] = [await timesOf("wipe", "decided"), await timesOf("edited", "proposed")];
    await go(`/activity?session=mORNING&since=${since}&until=${until}`);
    await expect.poll(feed, PATIENTLY).toEqual(["rm -rf data", "rm -rf data"]);
    await page.getByLabel("Until").fill("2020-01-01T00:00");
    await sees(page, "No action matches.");
    expect(page.url()).toMatch(/until=20(19|20)-/);
  });

  test("an analyst runs SQL on the views and on nothing else, and sees no error's text", async () => {
    const analyst = await signedInWith(stack, browser, (await addPerson(stack, "ian", { roles: ["analyst"] })).token);
    const run = async (query) => {
      await analyst.getByLabel("One SELECT").fill(query);
      await button(analyst, "Run").click();
    };
    await analyst.getByRole("link", { name: "SQL" }).click();
    await run(
      "SELECT concat(allowed_by, ' ', toString(count())) AS n FROM proposals WHERE allowed_by != '' GROUP BY allowed_by ORDER BY n",
    );
    await expect
      .poll(() => analyst.locator("td").allInnerTexts(), PATIENTLY)
      .toEqual(["edit 1", "fallback 1", "grant 1", "rule 1", "vote 5"]);
    await run("SELECT * FROM system.settings");
    await sees(analyst, "system is not one of the audit views");
    await go("/activity/scale?agent=ops", analyst);
    await sees(analyst, "Allowed by the vote of ana");
    expect(await analyst.locator("main").innerText()).not.toContain(ERROR);
    await analyst.close();
  });

  test("a change of policy keeps its redacted text and who made it", async () => {
    const text = `${POLICY.replace(KEEP, "")}# token: ${SECRET}\n`;
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=ana", "-c", "user.email=ana@example.com", ...args], {
        cwd: stack.root,
        input: args.includes("--stdin") ? text : undefined,
        encoding: "utf8",
      }).trim();
    // The commit is there before the file changes, as after a checkout.
    git("init", "-q");
    git("update-index", "--add", "--cacheinfo", `100644,${git("hash-object", "-w", "--stdin")},policy.yaml`);
    git("commit", "-qm", "Add a note");
    writeFileSync(stack.policyFile, text);
    await expect
      .poll(async () => (await ana.http("GET", "/v1/audit/policies")).body.changes, PATIENTLY)
      .toMatchObject([
        {
          data: {
            by: "ana <ana@example.com>",
            commit: git("rev-parse", "HEAD"),
            text: text.replace(SECRET, "[REDACTED]"),
          },
        },
        { data: { by: userInfo().username, text: POLICY } },
      ]);
    await go("/policy");
    await page.getByText("committed by ana <ana@example.com>").click();
    await page.locator(".diff .added").getByText("# token: [REDACTED]").waitFor();
    await page.locator(".diff .removed").getByText("keep-migrations").waitFor();
    expect(JSON.stringify(await ana.http("GET", "/console/policy"))).not.toContain(SECRET);
    await builder.propose("freed", "node tidy.js", { execute: true });
    expect(await builder.settled("freed")).toMatchObject({ verdict: "allow", state: "succeeded" });
  });
});
