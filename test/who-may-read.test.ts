import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Approver, addHttpAgent, addPerson, recorded } from "./support/approvers.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const ROW = "ada,1815-12-10,gold";
const POLICY = `
approvals:
  routes:
    - id: data
      match: { agent: reporter }
      users: [dana]
      timeout: 2h
      escalation: [{ after: 1h, users: [lee] }]
`;

let stack: Stack;
let reporter: Awaited<ReturnType<typeof addHttpAgent>>;
let people: Record<"dana" | "lee" | "otto" | "ana" | "opal", Approver>;

beforeAll(async () => {
  stack = await Stack.start({ policy: POLICY, files: { "customers.csv": `${ROW}\n`, "old/rows.csv": `${ROW}\n` } });
  reporter = await addHttpAgent(stack, "reporter");
  people = {
    dana: await addPerson(stack, "dana"),
    lee: await addPerson(stack, "lee"),
    otto: await addPerson(stack, "otto"),
    ana: await addPerson(stack, "ana", { roles: ["analyst"] }),
    opal: await addPerson(stack, "opal", { roles: ["operator"] }),
  };
});
afterAll(() => stack.dispose());

/** Everyone to whom any of these paths gives the row. */
async function readers(...paths: string[]) {
  const found = [];
  for (const [name, { token }] of Object.entries(people)) {
    const headers = { authorization: `Bearer ${token}` };
    const texts = paths.map(async (path) => (await fetch(`${stack.urls.httpUrl}${path}`, { headers })).text());
    if ((await Promise.all(texts)).join().includes(ROW)) found.push(name);
  }
  return found;
}

test("the output and diff of an action that asked nobody are for operators", async () => {
  await reporter.propose("plain", "cat customers.csv | tee copy.csv", { execute: true });
  expect((await reporter.settled("plain")).result.stdout).toContain(ROW);
  expect(await readers("/v1/proposals/plain")).toEqual(["opal"]);
  expect(await readers("/v1/changes/plain")).toEqual(["opal"]);
  expect((await people.otto.http("GET", "/v1/proposals/plain")).body.state).toBe("succeeded");
  expect((await stack.cli("status", "plain")).stdout).toContain(ROW);
  expect((await stack.cli("diff", "plain")).stdout).toContain(ROW);
});

test("a request's diff and output are for those whom its routes have reached", async () => {
  await reporter.hold("asked", "cat customers.csv; rm -rf old");
  expect(await readers("/v1/changes/asked")).toEqual(["dana", "opal"]);
  expect((await stack.cli("pending", "asked")).stdout).toContain(ROW);
  await people.dana.approve("asked");
  await reporter.settled("asked");
  expect(await readers("/v1/proposals/asked")).toEqual(["dana", "opal"]);
});

test("so are its raw action and its previews", async () => {
  const action = { kind: "file", op: "write", path: "new.csv", content: ROW };
  await reporter.propose("raw", "", { action, approval_required: true });
  expect(await readers("/v1/requests/raw", "/v1/requests", "/v1/proposals/raw")).toEqual(["dana", "opal"]);
  expect((await people.otto.read("raw")).error.message).toContain("none of its routes");
  expect((await people.otto.http("POST", "/v1/requests/raw/edit-preview", { action })).status).toBe(403);
  expect((await people.otto.http("POST", "/v1/requests/raw/grant-preview", { uses: 1 })).status).toBe(403);
});

test("a reported error is output, so the record does not hold it", async () => {
  await reporter.propose("failed", "cat customers.csv", { session: "s1" });
  await stack.http(reporter.token, "POST", "/v1/proposals/failed/report", { exitCode: 1, error: `bad row ${ROW}` });
  expect(JSON.stringify(await recorded(stack, "failed", "reported", 1))).not.toContain(ROW);
  expect(await readers("/v1/audit/sessions/s1", "/v1/audit/export")).toEqual([]);
  expect(await readers("/v1/audit/proposals/failed")).toEqual(["opal"]);
  expect((await stack.cli("audit", "explain", "failed")).stdout).toContain(`Error\n  │ bad row ${ROW}`);
  expect(await readers("/v1/proposals/failed")).toEqual(["opal"]);
});

test("nor does it take one from a hook's trail", async () => {
  const data = { exitCode: 1, outputHash: "0", error: ROW };
  const event = { version: 1, id: "e", time: new Date().toISOString(), proposalId: "old", type: "reported", data };
  await people.opal.http("POST", "/v1/audit/import", { events: [{ ...event, agent: "cli" }] });
  await expect.poll(() => stack.events("old"), PATIENTLY).toHaveLength(1);
  expect((await stack.events("old"))[0].data).toEqual({ exitCode: 1, outputHash: "0" });
});

test("the playground gives everyone the real verdict, and only operators the text of the workspace's scripts", async () => {
  writeFileSync(stack.path("deploy.sh"), "curl -X DELETE https://api.example.com/initech-merger\n");
  const body = { agent: "cli", action: { kind: "shell", command: "sh deploy.sh" }, context: {} };
  const analyst = await addPerson(stack, "curious", { roles: ["analyst"] });
  const tokens = [stack.token("operator"), analyst.token];
  const answers = await Promise.all(tokens.map((token) => stack.http(token, "POST", "/console/explain", body)));
  expect(answers.map((answer) => [answer.body.verdict, JSON.stringify(answer).includes("initech")])).toEqual([
    ["ask", true],
    ["ask", false],
  ]);
});
