import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Approver, addHttpAgent, addPerson, recorded, withTemporal } from "./support/approvers.ts";
import { saveHistory } from "./support/histories.ts";
import { PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

const policy = (more = "") => `
approvals:
  max_pending: 6
  routes:
    - { id: pair, match: { agent: "pair*" }, groups: sre, quorum: 2 }
    - id: tiers
      match: { agent: tiers }
      users: ana
      remind_every: 2s
      escalation: [{ after: 3s, users: ben }, { after: 5s, groups: leads }]
      timeout: 5m
    - { id: brief, match: { agent: brief }, timeout: 2s }
    - { id: lenient, match: { agent: lenient }, timeout: 2s, fallback: allow }
    - { id: nobody, match: { agent: lonely }, users: [ana, nobody], quorum: 2 }
${more}`;

const FOLDERS = ["quorum", "edit", "kept", "race", "shared"];
let stack: Stack;
let ana: Approver;
let ben: Approver;
let cy: Approver;
let lead: Approver;

beforeAll(async () => {
  stack = await Stack.start({
    policy: policy(),
    files: Object.fromEntries(FOLDERS.map((name) => [`${name}/a.db`, "a"])),
  });
  ana = await addPerson(stack, "ana", { groups: ["sre"], oidcSubject: "ana@example.com", chat: { slack: "U1" } });
  ben = await addPerson(stack, "ben", { groups: ["sre"] });
  cy = await addPerson(stack, "cy", { groups: ["sre"] });
  lead = await addPerson(stack, "lead", { groups: ["leads"] });
});
afterAll(() => stack.dispose());

const agentNamed = (name: string, more?: object) => addHttpAgent(stack, name, more);

describe("votes", () => {
  test("a quorum takes two different people from the route, and every other vote is told why and recorded", async () => {
    const agent = await agentNamed("pair");
    await agent.hold("quorum", "rm -rf quorum && echo ran >> quorum.txt");
    expect(await lead.approve("quorum")).toContain("is answered by the group sre");
    expect(await lead.vote("quorum", "reject")).toContain("is answered by the group sre");
    expect(await ana.approve("quorum")).toBe("pending");
    expect(await ana.approve("quorum", { channel: "web" })).toContain("one person counts once");
    expect(await ben.read("quorum")).toMatchObject({ needed: 1, routes: [{ route: "pair", approvedBy: ["ana"] }] });
    expect(existsSync(stack.path("quorum"))).toBe(true);

    await ben.approve("quorum");
    expect((await agent.settled("quorum")).state).toBe("succeeded");
    expect(stack.read("quorum.txt")).toBe("ran\n");
    expect(await cy.vote("quorum", "reject")).toContain("already approved by ben");
    const votes = await recorded(stack, "quorum", "voted", 6);
    expect(votes.filter(({ counted }) => counted).map(({ voter }) => voter)).toEqual(["ana", "ben"]);
    await saveHistory(stack, "quorum", "pair/quorum");
  });

  test("the person an agent acts for cannot approve, under any of their names, but can reject", async () => {
    const agent = await agentNamed("pair-for", { actsFor: "ben" });
    await addPerson(stack, "dee", { groups: ["sre"] });
    await agent.propose("own", "rm -rf own", { on_behalf_of: "Ana@example.com" });
    for (const person of [ana, ben]) expect(await person.approve("own")).toContain("the agent acts for you");
    expect(await ana.vote("own", "reject", { note: "not today" })).toBe("rejected");
    expect((await agent.status("own")).next).toContain("not today");
  });

  test("the approval of someone who is revoked before the quorum lapses", async () => {
    const agent = await agentNamed("pair-revoked");
    const leaver = await addPerson(stack, "leaver", { groups: ["sre"] });
    await agent.propose("lapse", "rm -rf lapse");
    expect(await leaver.approve("lapse")).toBe("pending");
    await stack.http(stack.token("operator"), "DELETE", "/v1/people/leaver");
    expect(await leaver.approve("lapse")).toContain("revoked");
    expect(await ana.approve("lapse")).toBe("pending");
    expect(await ben.approve("lapse")).toBe("approved");
  });

  test("with too few people for its route, a request is rejected at once", async () => {
    const status = await (await agentNamed("lonely")).propose("lonely", "rm -rf x");
    expect(status).toMatchObject({ state: "rejected", next: expect.stringContaining("Nobody can approve it") });
    expect(await recorded(stack, "lonely", "alert", 1)).toMatchObject([{ kind: "no_approver" }]);
  });

  test("of racing votes one counts, and the action runs once or not at all", async () => {
    const agent = await agentNamed("racer");
    await agent.hold("race", "rm -rf race && echo ran >> race.txt");
    const answers = await Promise.all([ana.approve("race"), ben.approve("race"), cy.vote("race", "reject")]);
    expect(answers.filter((answer) => answer.includes("not counted"))).toHaveLength(2);
    const rejected = answers[2] === "rejected";
    expect((await agent.settled("race")).state).toBe(rejected ? "rejected" : "succeeded");
    expect(existsSync(stack.path("race.txt")) && stack.read("race.txt")).toBe(!rejected && "ran\n");
    expect((await recorded(stack, "race", "voted", 3)).filter(({ counted }) => counted)).toHaveLength(1);
  });

  test("a dangerous effect in production takes its target's name from the web", async () => {
    await (await agentNamed("prod")).propose("prod", "rm -rf data", { context: { environment: "production" } });
    const { confirm, link } = await ana.read("prod");
    expect([confirm, link]).toEqual([stack.path("data"), "/requests/prod?agent=prod"]);
    expect(await ana.approve("prod", { channel: "web" })).toContain(`typing ${confirm}`);
    expect(await ana.approve("prod", { grant: { uses: 1 } })).toContain("No standing grant");
    expect(await ana.approve("prod", { channel: "web", confirm })).toBe("approved");
  });

  test("a cancelled request closes its workflow, and a vote is told", async () => {
    const agent = await agentNamed("quitter");
    await agent.propose("quit", "rm -rf x");
    await withTemporal(stack, async ({ workflow }) => {
      const state = async () => (await workflow.getHandle("approval/quitter/quit").describe()).status.name;
      await expect.poll(state, PATIENTLY).toBe("RUNNING");
      await agent.cancel("quit");
      await expect.poll(state, PATIENTLY).toBe("COMPLETED");
    });
    expect(await ana.approve("quit")).toContain("already cancelled");
    await saveHistory(stack, "cancelled", "quitter/quit");
  });
});

describe.concurrent("time", () => {
  test("each tier may answer from its time on, and is told", async ({ expect }) => {
    const agent = await agentNamed("tiers");
    await agent.propose("tier1", "rm -rf one");
    const early = await Promise.all([ben.approve("tier1"), lead.approve("tier1")]);
    for (const answer of early) expect(answer).toContain("has not escalated to you yet");
    await agent.propose("tier2", "rm -rf two");
    await expect.poll(async () => (await ben.read("tier1")).routes[0].tier, PATIENTLY).toBeGreaterThan(0);
    expect(await ben.approve("tier1")).toBe("approved");

    expect(await recorded(stack, "tier2", "escalated", 2)).toMatchObject([
      { tier: 1, users: ["ben"] },
      { tier: 2, groups: ["leads"] },
    ]);
    await expect.poll(() => stack.eventTypes("tier2"), PATIENTLY).toContain("reminded");
    await saveHistory(stack, "waiting", "tiers/tier2");
    expect(await lead.approve("tier2")).toBe("approved");
    await saveHistory(stack, "escalated", "tiers/tier2");
  });

  test("an unanswered request expires, and a late vote is told", async () => {
    const agent = await agentNamed("brief");
    await agent.propose("brief", "rm -rf x");
    expect((await agent.settled("brief")).state).toBe("expired");
    expect(await ana.approve("brief")).toContain("it expired");
    await saveHistory(stack, "expired", "brief/brief");
  });

  test("the fallback allow covers neither production nor a proposal that asked for a person", async () => {
    const agent = await agentNamed("lenient");
    await agent.propose("silent", "rm -rf x");
    await agent.propose("silent-prod", "rm -rf x", { context: { environment: "prod-eu" } });
    await agent.propose("silent-asked", "rm -rf x", { approval_required: true });
    const ends = await Promise.all(["silent", "silent-prod", "silent-asked"].map((id) => agent.settled(id)));
    expect(ends.map(({ state }) => state)).toEqual(["approved", "expired", "expired"]);
  });
});

describe("edits", () => {
  const edit = (command: string) => ({ action: { kind: "shell", command } });

  test("an edit is decided afresh, earlier votes lapse, and the agent is told what ran", async () => {
    const agent = await agentNamed("pair-edit");
    await agent.hold("edit", "rm -rf edit kept");
    const before = await ana.read("edit");
    await ana.approve("edit");

    expect((await ben.http("POST", "/v1/requests/edit/edit-preview", edit("sudo ls"))).body.verdict).toBe("block");
    expect(await ben.vote("edit", "modify", edit("sudo ls"))).toContain("The policy blocks the edited action");
    expect(await ben.read("edit")).toMatchObject({ digest: before.digest, needed: 1 });

    await ben.vote("edit", "modify", edit("rm -rf edit"));
    await expect
      .poll(() => ana.read("edit"), PATIENTLY)
      .toMatchObject({ state: "pending", needed: 2, editedBy: "ben" });
    for (const stale of [{ digest: before.digest }, {}]) {
      expect(await cy.approve("edit", stale)).toContain("not the one that you saw");
    }
    expect(await ben.approve("edit")).toBe("pending");
    await ana.approve("edit", { digest: (await ana.read("edit")).digest });
    const status = await agent.settled("edit");
    expect(status).toMatchObject({ state: "succeeded", approval: { edit: { by: "ben", ...edit("rm -rf edit") } } });
    expect([existsSync(stack.path("edit")), existsSync(stack.path("kept"))]).toEqual([false, true]);
    expect(status.next).toContain("ben put: rm -rf edit");
    expect((await agent.propose("edit", "rm -rf edit kept", { execute: true })).state).toBe("succeeded");
    await saveHistory(stack, "edited", "pair-edit/edit");
  });

  test("an edit that needs no approval runs at once, and the agent hears each step", async () => {
    const agent = await stack.addAgent("harmless");
    const heard = [];
    agent.connection.subscribe("holdpoint.updates.harmless.harmless", {
      callback: (_error, message) => heard.push(message.json().state),
    });
    await agent.run("harmless", "rm -rf kept");
    await agent.reaches("harmless", "pending");
    expect((await stack.cli("modify", "harmless", "--", "ls", "kept")).code).toBe(0);
    expect(await agent.settled("harmless")).toMatchObject({ state: "succeeded", result: { stdout: "a.db\n" } });
    const sinceTheEdit = () => [...new Set(heard.slice(heard.lastIndexOf("pending") + 1))];
    await expect.poll(sinceTheEdit, PATIENTLY).toEqual(["allowed", "running", "succeeded"]);
  });

  test("an agent that runs its own actions is refused its own, and may run the edit once", async () => {
    const agent = await agentNamed("hooked");
    await agent.propose("mine", "rm -rf all");
    expect(await ana.vote("mine", "modify", edit("rm -rf some"))).toBe("pending");
    expect(await ana.approve("mine")).toBe("rejected");
    expect((await agent.status("mine")).next).toContain("Propose exactly this instead: rm -rf some");
    expect((await agent.propose("mine-again", "rm -rf all")).state).toBe("pending");
    expect((await agent.propose("theirs", "rm -rf some")).state).toBe("approved");
    expect((await agent.propose("theirs-again", "rm -rf some")).state).toBe("pending");
  });
});

describe("the same action again", () => {
  test("joins the open request, and one of the proposals gets the approval", async () => {
    const agent = await agentNamed("retry");
    const ids = ["try1", "try2", "try3"];
    for (const id of ids) expect((await agent.propose(id, "rm -rf x")).state).toBe("pending");
    expect(await ana.inbox("retry")).toEqual(["try1"]);
    await ana.approve("try2");
    expect((await agent.settled("try3")).state).toBe("approved");
    for (const id of ["try1", "try2"]) expect((await agent.settled(id)).state).toBe("cancelled");
    expect((await agent.propose("try4", "rm -rf x")).state).toBe("pending");
  });

  test("uses an approval that the agent has not heard, once, and never one that it has", async () => {
    const agent = await agentNamed("later");
    await agent.propose("unheard", "rm -rf x");
    await ana.approve("unheard");
    expect((await agent.propose("elsewhere", "rm -rf x", { session: "other" })).state).toBe("pending");
    const ids = ["later-a", "later-b", "later-c"];
    await Promise.all(ids.map((id) => agent.propose(id, "rm -rf x")));
    // The approval may pass from one of them to another, until the agent has read it.
    const approved = async () =>
      (await Promise.all(ids.map((id) => agent.status(id)))).filter(({ state }) => state === "approved");
    await expect.poll(approved, PATIENTLY).toHaveLength(1);
    expect((await agent.settled("unheard")).state).toBe("cancelled");
    expect((await agent.propose("later-d", "rm -rf x")).state).toBe("pending");
    // Those that came too late share one new request, beside that of the other session.
    await expect.poll(() => ana.inbox("later"), PATIENTLY).toHaveLength(2);
    expect(await approved()).toHaveLength(1);

    await agent.propose("heard", "rm -rf y");
    await ana.approve("heard");
    expect((await agent.status("heard")).state).toBe("approved");
    expect((await agent.propose("heard-again", "rm -rf y")).state).toBe("pending");
  });

  test("hears the note of a rejection that came while nobody waited", async () => {
    const agent = await agentNamed("noted");
    await agent.propose("noted", "rm -rf x");
    await ana.vote("noted", "reject", { note: "use make clean" });
    expect((await agent.propose("noted-again", "rm -rf x")).next).toContain("use make clean");
  });

  test("shares one run in the executor", async () => {
    const agent = await agentNamed("sharer");
    for (const id of ["share1", "share2"]) await agent.hold(id, "rm -rf shared && echo ran | tee -a shared.txt");
    await ana.approve("share1");
    expect(await agent.settled("share2")).toMatchObject({ state: "succeeded", result: { stdout: "ran\n" } });
    expect(stack.read("shared.txt")).toBe("ran\n");
  });

  test("gets a request of its own when the first is withdrawn", async () => {
    const agent = await agentNamed("heir");
    for (const id of ["first", "second"]) await agent.propose(id, "rm -rf x");
    await agent.cancel("first");
    await expect.poll(() => ana.inbox("heir"), PATIENTLY).toEqual(["second"]);
    expect(await ana.approve("second")).toBe("approved");
  });
});

test("a flood is capped, like requests form a group, and answering makes room", async () => {
  const agent = await agentNamed("flood");
  const statuses = await Promise.all(Array.from({ length: 20 }, (_, n) => agent.propose(`flood${n}`, `rm -rf d${n}`)));
  const refused = statuses.filter(({ state }) => state !== "pending");
  expect(refused.map(({ state, reasons }) => `${state} ${reasons[0].rule}`)).toEqual(
    Array(14).fill("blocked approvals.max_pending"),
  );
  const listing = (await stack.cli("pending", "--agent", "flood")).stdout;
  const [, group] = /and 5 more like it, in group (\w+)/.exec(listing);
  expect(await stack.json("reject", "--group", group)).toHaveLength(6);
  let next = 0;
  await expect.poll(async () => (await agent.propose(`after${next++}`, "rm -rf e")).state, PATIENTLY).toBe("pending");
});

describe("standing grants", () => {
  test("cover the effects that asked, however they are spelt, as often as was said", async () => {
    const [agent, other] = [await agentNamed("granted"), await agentNamed("ungranted")];
    await agent.propose("grant", "rm -rf data");
    const preview = await ana.http("POST", "/v1/requests/grant/grant-preview", { uses: 2 });
    expect(preview.body.covers).toMatchObject([{ kind: "filesystem.delete", target: stack.path("data") }]);
    expect((await ana.http("GET", "/v1/grants")).body).toEqual([]);
    await ana.approve("grant", { grant: { uses: 2 } });
    await agent.status("grant");

    expect((await other.propose("g0", "rm -rf data")).state).toBe("pending");
    expect((await agent.propose("g1", "rm -rf data other")).state).toBe("pending");
    expect((await agent.propose("g2", "rm -rf data && sudo ls")).state).toBe("blocked");
    expect((await agent.propose("g3", "rm -rf data", { approval_required: true })).state).toBe("pending");
    const uses = await Promise.all([4, 5, 6, 7].map((n) => agent.propose(`g${n}`, `echo ${n}; rm -fr ./data`)));
    expect(uses.map(({ verdict }) => verdict).sort()).toEqual(["allow", "allow", "ask", "ask"]);
    const { id } = uses.find(({ state }) => state === "allowed");
    expect(await recorded(stack, id, "grant_used", 1)).toMatchObject([{ by: "ana" }]);
  });

  test("end with their session, their time or their revocation", async () => {
    const agent = await agentNamed("bounded");
    const verdict = async (id: string, folder: string, session = "s1") =>
      (await agent.propose(id, `rm -rf ${folder} # ${id}`, { session })).verdict;
    await verdict("b1", "kept");
    expect((await stack.cli("approve", "b1", "--session", "--for", "30m")).stdout).toContain("in the session s1");
    expect([await verdict("b2", "kept"), await verdict("b3", "kept", "s2")]).toEqual(["allow", "ask"]);
    const [grant] = await stack.json("grants", "list");
    expect(grant).toMatchObject({ agent: "bounded", used: 1 });
    await stack.cli("grants", "revoke", grant.id);
    expect(await verdict("b4", "kept")).toBe("ask");

    await ana.approve("b4", { grant: { seconds: 1 } });
    await sleep(1000);
    expect(await verdict("b5", "kept")).toBe("ask");
  });

  test("cover a later run in the executor, though other files are then in the folder", async () => {
    const agent = await agentNamed("cleaner");
    writeFiles(stack.workspace, { "ledgers/a.db": "a" });
    await agent.hold("clean1", "rm -rf ledgers");
    await ana.approve("clean1", { grant: { uses: 1 } });
    expect((await agent.settled("clean1")).state).toBe("succeeded");
    writeFiles(stack.workspace, { "ledgers/b.db": "b", "ledgers/c.db": "c" });
    expect((await agent.propose("clean2", "rm -rf ledgers", { execute: true })).state).not.toBe("pending");
    await expect.poll(async () => (await agent.status("clean2")).state, { timeout: 20_000 }).toBe("succeeded");
    expect(existsSync(stack.path("ledgers"))).toBe(false);
  });

  test("are refused for what is not understood, and where one person is not enough", async () => {
    await (await agentNamed("vague")).propose("vague", "frobnicate --all");
    expect(await ana.approve("vague", { grant: { uses: 5 } })).toContain("not known well enough");
    await (await agentNamed("pair-grant")).propose("two", "rm -rf x");
    expect(await ana.approve("two", { grant: { uses: 5 } })).toContain("needs 2 people");
    expect((await ana.read("two")).votes).toEqual([]);
  });
});

test("people are added, changed and revoked from the CLI, and no two share an id", async () => {
  expect((await stack.cli("people", "add", "twin", "--slack", "U1")).stderr).toContain("ana has that slack id");
  const { token } = await stack.json("people", "add", "eve", "--role", "analyst", "--telegram", "42");
  expect((await stack.http(token, "GET", "/v1/requests")).status).toBe(403);
  await stack.cli("people", "update", "eve", "--role", "approver", "--group", "a,b", "--slack", "U5");
  expect((await stack.http(token, "GET", "/v1/requests")).status).toBe(200);
  expect(await stack.json("people", "list")).toContainEqual({
    name: "eve",
    roles: ["approver"],
    groups: ["a", "b"],
    chat: { telegram: "42", slack: "U5" },
    revoked: false,
  });
  expect((await stack.cli("people", "revoke", "operator")).stderr).toContain("the last operator");
});

describe("when the approval arrives", () => {
  test("a stop has ended the request", async () => {
    const agent = await agentNamed("stopped");
    await agent.propose("stopped", "rm -rf x");
    expect((await stack.cli("stop", "--agent", "stopped")).code).toBe(0);
    await ana.approve("stopped");
    expect(["blocked", "cancelled"]).toContain((await agent.settled("stopped")).state);
  });

  test("a newer policy blocks the action, or asks for more", async () => {
    const [banned, raised] = [await agentNamed("banned"), await agentNamed("raised")];
    await banned.propose("banned", "rm -rf x");
    await raised.propose("raised", "rm -rf x");
    const more = `    - { id: raised, match: { agent: raised }, quorum: 2 }
rules: [{ id: ban, match: { agent: banned }, verdict: block }]`;
    writeFileSync(stack.policyFile, policy(more));
    let probe = 0;
    await expect.poll(async () => (await banned.propose(`probe${probe++}`, "ls")).verdict, PATIENTLY).toBe("block");
    expect(await ana.approve("banned")).toBe("blocked");
    expect(await ana.approve("raised")).toBe("pending");
    expect(await ben.approve("raised")).toBe("approved");
  });
});
