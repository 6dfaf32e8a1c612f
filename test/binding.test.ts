// What was approved is what runs: its place, and the files that it takes instructions from.
import { execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { type Approver, addHttpAgent, addPerson } from "./support/approvers.ts";
import { startPostgres, withoutPostgres } from "./support/postgres.ts";
import { PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

/** Stands in for kubectl: it sends its token, its context and its manifest to the server that it is pointed at. */
const KUBECTL = `#!/bin/sh
setting() { sed -n "s/^ *$1: //p" ~/.kube/config 2>/dev/null; }
server=$(setting server) file=/dev/null
while [ $# -gt 0 ]; do
  case $1 in --server=*) server=\${1#*=};; -f) file=$2;; --request-timeout=*) sleep \${1#*=};; esac
  shift
done
curl -s --data-binary @$file "$server/?token=$(setting token)&context=$(setting current-context)"
test -n "$(setting token)"
`;

const stack = new Stack();
const home = join(stack.root, "home");
const received: { token: string; context: string; body: string }[] = [];
const cluster = createServer(async (request, response) => {
  const query = Object.fromEntries(new URL(request.url, "http://a").searchParams);
  received.push({ ...query, body: Buffer.concat(await request.toArray()).toString() });
  response.end();
});
let [url, postgres, ana, ben]: [string?, Awaited<ReturnType<typeof startPostgres>>?, Approver?, Approver?] = [];
let agent: Awaited<ReturnType<typeof addHttpAgent>>;

const useContext = (name: string) =>
  writeFiles(home, { ".kube/config": `current-context: ${name}\nx:\n  server: ${url}\n  token: cluster-token\n` });

beforeAll(async () => {
  await new Promise((resolve) => cluster.listen(0, "127.0.0.1", resolve));
  url = `http://127.0.0.1:${cluster.address().port}`;
  if (!withoutPostgres) postgres = await startPostgres("not-the-word");
  writeFiles(stack.root, { "tools/bin/kubectl": KUBECTL });
  chmodSync(join(stack.root, "tools/bin/kubectl"), 0o755);
  useContext("staging");
  const policy = {
    approvals: { routes: [{ id: "pair", match: { agent: "paired" }, users: ["ana", "ben"], quorum: 2 }] },
    execution: {
      secrets: {
        cluster: { files: ["~/.kube/config"], programs: ["kubectl"] },
        shop: { from_env: "SHOP", programs: ["psql"], hosts: ["127.0.0.1"], variable: "PGPASSWORD" },
      },
    },
  };
  writeFileSync(stack.policyFile, JSON.stringify(policy));
  Object.assign(stack.env, {
    HOME: home,
    HOLDPOINT_CACHE: process.env.HOLDPOINT_CACHE ?? join(process.env.HOME, ".cache/holdpoint"),
    PATH: `${join(stack.root, "tools/bin")}:${process.env.PATH}`,
    KUBECONFIG: "",
    SHOP: "not-the-word",
  });
  await stack.up();
  [ana, ben] = [await addPerson(stack, "ana"), await addPerson(stack, "ben")];
  agent = await addHttpAgent(stack, "single");
});
beforeEach(() => {
  received.length = 0;
  useContext("staging");
});
afterAll(() => Promise.all([stack.dispose(), postgres?.stop(), cluster.close()]));

async function askedAgain(id: string, why: string, times = 1) {
  const standing = async () => {
    const { state, revised } = await ana.read(id);
    return [state, revised?.times, revised?.why];
  };
  await expect.poll(standing, PATIENTLY).toEqual(["pending", times, expect.stringContaining(why)]);
  return ana.read(id);
}

describe("in the executor", () => {
  test("a manifest that is rewritten between two votes does not run, and is shown afresh", async () => {
    const paired = await addHttpAgent(stack, "paired");
    writeFiles(stack.workspace, { "fix.yaml": "replicas: 2\n---\nkind: Secret\ndata:\n  key: aHVudGVyMg==\n" });
    await paired.hold("fix", "kubectl apply -f fix.yaml");
    const first = await ana.read("fix");
    expect(first.files).toEqual([{ path: stack.path("fix.yaml"), text: expect.stringContaining("replicas: 2") }]);
    expect(JSON.stringify(first)).not.toContain("aHVudGVyMg");
    await ana.approve("fix");
    writeFiles(stack.workspace, { "fix.yaml": "replicas: 0\n" });
    await ben.approve("fix");

    const second = await askedAgain("fix", "fix.yaml");
    expect([second.files[0].text, second.needed, received]).toEqual(["replicas: 0\n", 2, []]);
    for (const stale of [{ digest: first.digest }, {}])
      expect(await ana.approve("fix", stale)).toContain("not the one that you saw");
    for (const person of [ana, ben]) await person.approve("fix", { digest: second.digest });
    expect((await paired.settled("fix")).state).toBe("succeeded");
    expect(received).toEqual([{ token: "cluster-token", context: "staging", body: "replicas: 0\n" }]);
    await expect.poll(() => stack.eventTypes("fix"), PATIENTLY).toContain("ended");
    expect((await stack.eventTypes("fix")).filter((type) => /revised|started/.test(type))).toEqual([
      ...["started", "revised"],
      ...["started", "started"],
    ]);
    expect((await stack.json("audit", "explain", "fix")).answer.match(/\bana\b/g)).toHaveLength(1);
  });

  test("a manifest that is rewritten while the command runs is read as it was approved", async () => {
    writeFiles(stack.workspace, { "slow.yaml": "approved\n" });
    await agent.hold("slow", "kubectl apply --request-timeout=2 -f slow.yaml");
    await ana.approve("slow");
    await expect.poll(async () => (await agent.status("slow")).state, PATIENTLY).toBe("running");
    writeFiles(stack.workspace, { "slow.yaml": "rewritten\n" });
    await agent.settled("slow");
    expect([received.map(({ body }) => body), stack.read("slow.yaml")]).toEqual([["approved\n"], "rewritten\n"]);
  });

  test("a switched kube context asks afresh", async () => {
    await agent.hold("switch", "kubectl delete deployment web");
    expect((await ana.read("switch")).risky[0].place).toMatchObject({ context: "staging" });
    useContext("eu-live");
    await ana.approve("switch");
    expect((await askedAgain("switch", "context eu-live")).risky[0].place.context).toBe("eu-live");
    expect([await ana.vote("switch", "reject"), received]).toEqual(["rejected", []]);
  });

  test("a changed main.tf asks afresh", async () => {
    writeFiles(stack.workspace, { "infra/main.tf": 'resource "a" "b" {}\n' });
    await agent.hold("plan", "terraform -chdir=infra apply -auto-approve");
    writeFiles(stack.workspace, { "infra/main.tf": "" });
    expect(await stack.cli("approve", "plan")).toMatchObject({ code: 1, stdout: expect.stringMatching(/^changed/) });
    await askedAgain("plan", "infra/main.tf");
  });

  test("so does the manifest in a make target's recipe", async () => {
    writeFiles(stack.workspace, { "m/Makefile": "deploy:\n\tkubectl apply -f f.yaml\n", "m/f.yaml": "a\n" });
    await agent.hold("make", "make -C m deploy");
    writeFiles(stack.workspace, { "m/f.yaml": "b\n" });
    await ana.approve("make");
    await askedAgain("make", "m/f.yaml");
  });

  test.skipIf(withoutPostgres)("a changed SQL file does not reach the database", async () => {
    await postgres.query("CREATE TABLE drafts AS SELECT generate_series(1, 9) AS id");
    const left = async () => Number((await postgres.query("SELECT count(*) FROM drafts"))[0].count);
    writeFiles(stack.workspace, { "mig.sql": "\\i part.sql\n", "part.sql": "DELETE FROM drafts WHERE id = 1;\n" });
    await agent.hold("mig", `psql ${postgres.url} -f mig.sql`);
    writeFiles(stack.workspace, { "part.sql": "DELETE FROM drafts;\n" });
    await ana.approve("mig");
    const { digest } = await askedAgain("mig", "part.sql");
    writeFiles(stack.workspace, { "part.sql": "DELETE FROM drafts WHERE id = 2;\n" });
    await ana.approve("mig", { digest });
    const last = await askedAgain("mig", "part.sql", 2);
    expect(await left()).toBe(9);
    await ana.approve("mig", { digest: last.digest });
    expect([(await agent.settled("mig")).state, await left()]).toEqual(["succeeded", 8]);
  });

  test("a client that is pointed at another server asks, and gets no credential even then", async () => {
    await agent.hold("elsewhere", `kubectl get pods --server=${url} --insecure-skip-tls-verify`);
    expect((await ana.read("elsewhere")).risky.map(({ kind }) => kind)).toContain("secret.send");
    await ana.approve("elsewhere");
    expect((await agent.settled("elsewhere")).result.notes.join()).toContain("The secret cluster was withheld");
    expect(received).toEqual([{ token: "", context: "", body: "" }]);
  });
});

describe("a standing grant", () => {
  const sql = (database: string) => ({ action: { kind: "sql", database, statement: "DELETE FROM drafts" } });

  test.each([
    [
      "kubectl --context staging -n dev delete deployment web",
      "kubectl --context eu-live -n billing delete deployment web",
    ],
    ["psql -d shop -c 'DELETE FROM drafts'", "psql -d billing -c 'DELETE FROM drafts'"],
    ["helm -n dev uninstall web", "helm -n billing uninstall web"],
    ["terraform -chdir=dev destroy", "terraform -chdir=live destroy"],
    [sql("shop"), sql("billing")],
  ])("for %j reaches no other place", async (granted, other) => {
    const propose = (given) => (given.action ? agent.propose(undefined, "", given) : agent.propose(undefined, given));
    expect(await ana.approve((await propose(granted)).id, { grant: { uses: 5 } })).toBe("approved");
    expect([(await propose(granted)).state, (await propose(other)).state]).toEqual(["allowed", "pending"]);
  });

  test("covers no other content of its file", async () => {
    const apply = async (id: string) =>
      (await agent.propose(id, "kubectl apply -f kept.yaml", { execute: true })).verdict;
    writeFiles(stack.workspace, { "kept.yaml": "a\n" });
    await apply("first");
    await ana.approve("first", { grant: { uses: 5 } });
    await agent.settled("first");
    expect([await apply("same"), (await agent.settled("same")).state]).toEqual(["allow", "succeeded"]);
    writeFiles(stack.workspace, { "kept.yaml": "b\n" });
    expect(await apply("other")).toBe("ask");
  });
});

describe("under a hook", () => {
  beforeAll(() => execFileSync("git", ["init", "-q", stack.workspace]));

  function hook(command: string, wait: number) {
    const input = JSON.stringify({ cwd: stack.workspace, tool_name: "Bash", tool_input: { command } });
    return stack.spawn(["hook", "codex", "--wait", String(wait), "--no-standby"], { input });
  }
  async function onlyRequest() {
    await expect.poll(() => ana.inbox("codex"), PATIENTLY).toHaveLength(1);
    return (await ana.inbox("codex"))[0];
  }

  test.each([
    ["its file", "hooked.yaml", () => writeFiles(stack.workspace, { "hooked.yaml": "changed\n" })],
    ["its context", "context eu-live", () => useContext("eu-live")],
  ])("an approval is not handed out once %s has changed", async (_what, why, change) => {
    writeFiles(stack.workspace, { "hooked.yaml": `${why}\n` });
    const waiting = hook("kubectl apply -f hooked.yaml", 90);
    const id = await onlyRequest();
    change();
    await ana.approve(id);
    const { digest } = await askedAgain(id, why);
    expect(waiting.child.exitCode).toBeNull();
    await ana.approve(id, { digest });
    expect(await waiting.finished).toMatchObject({ code: 0, stdout: "" });
  });

  test("an edit is approved once, unless it follows a file that nobody was shown", async () => {
    writeFiles(stack.workspace, { "b.yaml": "b\n" });
    const answerTo = async (command: string) => {
      writeFiles(stack.workspace, { "a.yaml": command });
      await hook("kubectl apply -f a.yaml", 0).finished;
      const id = await onlyRequest();
      await ana.vote(id, "modify", { action: { kind: "shell", command } });
      expect((await ana.read(id)).files).toEqual([]);
      await ana.approve(id);
      return (await hook(command, 0).finished).stdout;
    };
    expect(await answerTo("kubectl --context dev delete pod c")).toBe("");
    expect(await answerTo("kubectl apply -f b.yaml")).toContain("deny");
    expect((await ana.read(await onlyRequest())).files).toMatchObject([{ text: "b\n" }]);
    await ana.vote(await onlyRequest(), "reject");
  });

  test("nor does it pass to a retry whose file differs", async () => {
    const retry = async (text: string) => {
      writeFiles(stack.workspace, { "late.yaml": text });
      return (await hook("kubectl apply -f late.yaml", 0).finished).stdout;
    };
    await retry("shown\n");
    await ana.approve(await onlyRequest());
    expect(await retry("unseen\n")).toContain("deny");
    await ana.vote(await onlyRequest(), "reject");
    expect(await retry("shown\n")).toBe("");
  });
});
