import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { button, dialogButton, launchBrowser, openPage, withoutChromium } from "./support/browser.ts";
import { type RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

let stack: Stack;
beforeAll(async () => {
  stack = await Stack.start({ files: { "a.txt": "a\n" } });
});
afterAll(() => stack.dispose());

const operator = async (method, path, body?) => (await stack.http(stack.token("operator"), method, path, body)).body;
const inForce = async (name) =>
  (await operator("GET", "/v1/stops"))
    .filter(({ agent }) => agent === name)
    .map(({ kind, session }) => (session === undefined ? kind : `${kind} ${JSON.stringify(session)}`));
const ask = (agent: RawAgent, command: string, session?: string, workspace = "/projects/shop") =>
  agent.propose({ action: shell(command), session, context: { workspace } });
const ruleOf = (status) => `${status.verdict} ${status.reasons[0].rule}`;

async function failThrice(agent: RawAgent, command: string, session?: string, workspace?: string) {
  let status: { next: string };
  for (const _ of [1, 2, 3]) {
    const { id } = await ask(agent, command, session, workspace);
    status = await agent.request("report", { id, exitCode: 7 });
  }
  return status;
}

describe("repeated failures", () => {
  test("a read that fails is not one", async () => {
    const agent = await stack.addAgent("poller");
    for (const command of [
      "curl -sf localhost:3000/health",
      "sleep 2; curl -sf localhost:3000/health > /tmp/health.json",
      "grep -q ready log.txt",
    ]) {
      expect((await failThrice(agent, command, "work")).next).toContain("exit code 7");
    }
    expect((await ask(agent, "ls", "work")).verdict).toBe("allow");
    expect((await failThrice(agent, "npm test > /tmp/out; cat /tmp/out", "work")).next).toContain("3 times in a row");
  });

  test("retries that joined one run count once", async () => {
    const agent = await stack.addAgent("retrier");
    const run = async (...ids: string[]) => {
      for (const id of ids) {
        await agent.run(id, "touch a.txt/b", { approval_required: true });
        await agent.reaches(id, "pending");
      }
      await stack.cli("approve", ids[0]);
      for (const id of ids) await agent.reaches(id, "failed");
    };
    await run("first", "retry1", "retry2");
    await run("second");
    expect(await inForce("retrier")).toEqual([]);
    await run("third");
    expect(await inForce("retrier")).toEqual(['pause ""']);
  });

  test("their pause reaches that agent in that workspace only, and says how to lift it", async () => {
    const [agent, other] = await Promise.all([stack.addAgent("looper"), stack.addAgent("bystander")]);
    const { next } = await failThrice(agent, "npm test", "work");
    expect(ruleOf(await ask(agent, "ls", "work"))).toBe("block pause");
    expect(ruleOf(await ask(agent, "ls", "work", "/projects/shop/src"))).toBe("block pause");
    expect(ruleOf(await ask(agent, "ls", "newer"))).toBe("block pause");
    expect((await ask(agent, "ls", "elsewhere", "/projects/blog")).verdict).toBe("allow");
    expect((await ask(agent, "ls", "work", "/projects/shop2")).verdict).toBe("allow");
    expect((await ask(other, "ls", "work")).verdict).toBe("allow");

    await failThrice(agent, "npm test", "work", "/projects/blog");
    await stack.json(.../`holdpoint (resume .*)`/.exec(next)[1].split(" "));
    expect(await operator("GET", "/v1/stops")).toContainEqual(expect.objectContaining({ workspace: "/projects/blog" }));
    await expect.poll(async () => (await ask(agent, "ls", "work")).verdict, PATIENTLY).toBe("allow");
    expect((await failThrice(agent, "npm test", "work")).next).toContain("3 times in a row");
  });

  test("a pause that is stored with no workspace covers them all", async () => {
    const agent = await stack.addAgent("veteran");
    await operator("POST", "/v1/stops", { agent: "veteran", session: "work", kind: "pause" });
    await expect.poll(async () => ruleOf(await ask(agent, "ls", "newer", "/any")), PATIENTLY).toBe("block pause");
  });
});

describe("resuming", () => {
  async function haltInEveryWay(agent: string) {
    await stack.addAgent(agent);
    for (const session of [undefined, ""]) {
      for (const kind of ["stop", "pause"]) await operator("POST", "/v1/stops", { agent, session, kind });
    }
  }

  test("over HTTP, a kind lifts only itself, and an agent alone spares the stops of its sessions", async () => {
    await haltInEveryWay("web");
    await operator("DELETE", "/v1/stops?agent=web&kind=pause");
    expect(await inForce("web")).toEqual(["stop", 'stop ""', 'pause ""']);
    await operator("DELETE", "/v1/stops?agent=web");
    expect(await inForce("web")).toEqual(['stop ""']);
    await operator("DELETE", "/v1/stops?agent=web&session=");
    expect(await inForce("web")).toEqual([]);
  });

  test("each command that the CLI suggests lifts the one that it is listed under", async () => {
    await haltInEveryWay("typed");
    const { stdout } = await stack.cli("stop", "--list");
    const commands = [...stdout.matchAll(/holdpoint (resume --agent typed.*)/g)].map(([, command]) => command);
    expect(commands).toHaveLength(4);
    const left = await inForce("typed");
    for (const command of commands.reverse()) {
      await stack.json(...command.split(" ").map((word) => word.replaceAll("'", "")));
      left.pop();
      expect(await inForce("typed")).toEqual(left);
    }
  });

  test.skipIf(withoutChromium)("Resume on a Paused banner leaves the emergency stop", async ({ onTestFinished }) => {
    await haltInEveryWay("clicked");
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await openPage(browser, stack.urls.consoleUrl);
    await button(page, "Sign out").waitFor();
    await page.goto(`${stack.urls.httpUrl}/agents`);
    await page.locator(".banner", { hasText: "Paused: the agent clicked" }).last().getByRole("button").first().click();
    await dialogButton(page, "Resume now").click();
    await expect.poll(() => inForce("clicked"), PATIENTLY).not.toContain("pause");
    expect(await inForce("clicked")).toEqual(["stop", 'stop ""', 'pause ""']);
  });
});
