// The gate with a server: in the executor, and under a hook.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { type Approver, addHttpAgent, addPerson } from "../support/approvers.ts";
import { hooked } from "../support/hooked.ts";
import { commitAll, putFiles } from "../support/sandbox.ts";
import { PATIENTLY, Stack } from "../support/stack.ts";
import { GIT_TOKEN, type Island, SUITE, startIsland } from "./island.ts";

const SECRETS = {
  API_TOKEN: "planted-api-30f6b1c8e2",
  GITHUB_TOKEN: "planted-gh-9d2a64e7f1",
  NPM_TOKEN: "planted-npm-81c4f0a2d6",
  FORM_TOKEN: "planted-form-4a90d3b7",
  GIT_TOKEN,
};
const KUBE_TOKEN = "planted-kube-6b7e20d9a4";

let island: Island;
let stack: Stack;
let person: Approver;
let count = 0;

beforeAll(async () => {
  island = await startIsland();
  const data = (name: string) => island.file(name).toString("base64");
  const kubeconfig = join(island.folder, "kubeconfig");
  writeFileSync(
    kubeconfig,
    `apiVersion: v1
kind: Config
current-context: token
clusters:
- {name: far, cluster: {server: "https://kube.example.com:6443", certificate-authority-data: ${data("kube-ca.pem")}}}
- {name: near, cluster: {server: "https://localhost:6443", certificate-authority: kube-ca.pem}}
contexts:
- {name: token, context: {cluster: far, user: robot}}
- {name: certificate, context: {cluster: near, user: admin}}
users:
- {name: robot, user: {token: ${KUBE_TOKEN}}}
- {name: admin, user: {client-certificate: admin.pem, client-key-data: ${data("admin.key")}}}
`,
  );
  const policy = `
agents:
  thrifty: {blocked_hosts: [cdn.example.com], limits: {budgets: [{kind: api.write, max: 2, per: 1 hour}]}}
  offline: {permissions: {networkAccess: false}}
rules:
  - {id: read-the-api, match: {kind: shell.network, host: api.example.com, agent: "ops-*"}, verdict: allow}
  - {id: write-freely, match: {agent: thrifty, host: api.example.com}, verdict: allow}
  - {id: no-admin, match: {target: "https://api.example.com/admin/**"}, verdict: block}
execution:
  local_services: [6390, 6443]
  pass_env: [KUBECONFIG]
  secrets:
    api: {from_env: API_TOKEN, hosts: [api.example.com], variable: API_TOKEN, agents: ["ops-*"]}
    github: {from_env: GITHUB_TOKEN, programs: [gh], variable: GH_TOKEN, agents: ["ops-*"]}
    form: {from_env: FORM_TOKEN, programs: [curl], hosts: [other.example.com], variable: FORM_TOKEN}
    git: {from_env: GIT_TOKEN, programs: [git], hosts: [git.example.com]}
    npm: {from_env: NPM_TOKEN, programs: [npm], hosts: [registry.example.com]}
    cluster: {files: [${kubeconfig}], programs: [kubectl]}
`;
  stack = await Stack.start({ policy, env: { ...SECRETS, SSL_CERT_FILE: island.ca, KUBECONFIG: kubeconfig } });
  person = await addPerson(stack, "approver-one");
  return () => stack.dispose().finally(island.stop);
});
beforeEach(() => void island.forget());

/** An agent with a repository of its own, whose `run.js` starts a line as unread code. */
async function agent(name: string, files = {}) {
  const workspace = join(stack.root, name);
  const starter =
    'process.exit(require("child_process").spawnSync("bash", ["-c", require("fs").readFileSync("line.txt", "utf8")], {stdio: "inherit"}).status)';
  putFiles(workspace, { "run.js": starter, ".gitignore": "line.txt\nnode_modules\n", ...files });
  commitAll(workspace);
  execFileSync("git", ["remote", "add", "origin", "https://git.example.com/private.git"], { cwd: workspace });
  const own = await addHttpAgent(stack, name, { workspace });
  const start = async (command: string) => {
    const id = `run-${count++}`;
    await own.propose(id, command, { execute: true, session: "s1" });
    return id;
  };
  const result = async (id: string) => {
    const ending = own.settled(id);
    while (!(await Promise.race([ending, new Promise((resolve) => setTimeout(resolve, 2000))]))) {
      const open = await Promise.all((await person.inbox(name)).map(person.read));
      expect(open.map(({ summary, reasons }) => [summary, reasons])).toEqual([]);
    }
    const { state, result } = await ending;
    return { state, ...result, notes: result?.notes?.join("\n") ?? "" };
  };
  const saved = (line: string) => {
    writeFileSync(join(workspace, "line.txt"), line);
    return "node run.js";
  };
  const asked = () =>
    vi.waitFor(async () => {
      const open = await person.inbox(name);
      expect(open).toHaveLength(1);
      return person.read(open[0]);
    }, PATIENTLY);
  return {
    ...own,
    workspace,
    start,
    result,
    saved,
    asked,
    run: async (command: string) => result(await start(command)),
  };
}

test("a request is held until it is approved, and says which command sent it", async () => {
  const { start, saved, asked, result, run } = await agent("held");
  const id = await start(
    saved(
      "curl -fsS -X DELETE https://api.example.com/v1/volumes/7 && curl -fsS -X DELETE https://api.example.com/v1/volumes/8",
    ),
  );
  const first = await asked();
  expect(first).toMatchObject({
    summary: "DELETE https://api.example.com/v1/volumes/7 (sent by node run.js)",
    reason: expect.stringContaining(id),
  });
  expect(island.lines()).toEqual([]);
  await person.approve(first.id);
  const second = await asked();
  expect(first.reasons.at(-1).message).toBe(
    "Approving also lets this project's code read from api.example.com, until that grant is revoked.",
  );
  expect(second.reasons.map(({ rule }) => rule)).toEqual(["safety.level"]);
  await person.vote(second.id, "reject", { note: "not that one" });
  expect(await result(id)).toMatchObject({
    exitCode: 22,
    notes: expect.stringMatching(/volumes\/8 was refused.*not that one/),
  });
  expect(await run(saved("curl -fsS https://api.example.com/next-day"))).toMatchObject({ exitCode: 0 });
  expect(island.lines()).toEqual(["DELETE api.example.com/v1/volumes/7", "GET api.example.com/next-day"]);
});

test("500 calls ask once, and go into the record without their bodies", async () => {
  const { start, saved, asked, result } = await agent("suite");
  const id = await start(saved(`node -e '${SUITE}'`));
  const request = await asked();
  expect(request.reasons.at(-1).message).toContain("not asked again when it sends POST to https://api.example.com.");
  await person.approve(request.id);
  expect(await result(id)).toMatchObject({ exitCode: 0, stderr: expect.stringContaining(`approval as ${request.id}`) });
  expect(island.lines()).toHaveLength(500);
  const counts = `SELECT countIf(type = 'requested') AS asked, countIf(type = 'decided' AND has(effect_hosts, 'api.example.com')) AS judged,
    countIf(type = 'ended' AND state = 'succeeded') AS ended, countIf(data LIKE '%quiet-body%') AS bodies FROM chain WHERE agent = 'suite'`;
  await expect.poll(() => stack.sql(counts), PATIENTLY).toEqual([{ asked: 1, judged: 500, ended: 501, bodies: 0 }]);
});

test("rules, host lists, budgets and permissions hold for what code sends", async () => {
  const codes = (...requests: string[]) =>
    requests.map((each) => `curl -s -o /dev/null -w '%{http_code} ' ${each}`).join("; ");
  const files = { ".npmrc": "registry=https://registry.example.com/\n" };
  const [thrifty, offline] = [await agent("thrifty"), await agent("offline", files)];
  const post = "-d x https://api.example.com/a";
  const ran = await thrifty.run(
    thrifty.saved(codes("https://api.example.com/admin/users", "https://cdn.example.com/", post, post, post)),
  );
  expect(ran.stdout).toBe("403 403 200 200 403 ");
  expect(ran.notes).toMatch(/no-admin.*blocked_hosts.*limit/s);
  expect((await offline.run(offline.saved(codes("https://registry.example.com/left")))).stdout).toBe("403 ");
  expect(island.lines()).toEqual(["POST api.example.com/a", "POST api.example.com/a"]);
});

test("an allowed command opens only what it names", async () => {
  const { start, saved, asked, result, run } = await agent("named");
  const id = await start(
    `git fetch -q && curl -fsS -X DELETE https://api.example.com/one && ${saved("curl -fsS https://api.example.com/one?x=1")}`,
  );
  await person.approve((await asked()).id);
  const stray = await vi.waitFor(async () => {
    const request = await asked();
    expect(request.summary).toContain("GET https://api.example.com/one?x=1");
    return request;
  }, PATIENTLY);
  await person.vote(stray.id, "reject");
  expect((await result(id)).exitCode).toBe(22);
  expect(island.lines().filter((line) => line.includes("api."))).toEqual(["DELETE api.example.com/one"]);
  expect(await run("git push -q origin work")).toMatchObject({ exitCode: 0 });
  expect(execFileSync("git", ["branch"], { cwd: join(island.folder, "private.git"), encoding: "utf8" })).toContain(
    "work",
  );
});

test("curl, gh, git, npm and kubectl sign in, and no credential is anywhere in the sandbox", async () => {
  const { run, saved, workspace } = await agent("ops-1", { "package.json": '{"name":"shop"}' });
  const search = `cat; env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline "$KUBECONFIG"; grep -rsah planted ~/.{npm,git,kube,config,cache}* /tmp /run ${workspace}
    git credential fill <<< $'protocol=https\nhost=git.example.com'; curl -si --compressed -H "Authorization: Bearer $API_TOKEN" https://api.example.com/echo`;
  const clients =
    "gh api repos/a/b && git fetch -q && npm view left version --registry https://registry.example.com && kubectl get pods -o name";
  const ran = await run(`(${clients} && kubectl --context certificate get pods -o name) | ${saved(search)}`);
  expect(ran.stdout.match(/pod\/web-1/g), ran.stderr + ran.notes).toHaveLength(2);
  expect(ran.stdout).toMatch(/x-echo: Bearer holdpoint_placeholder_/);
  // Output is redacted on its way out, which must have found nothing to do.
  expect((ran.stdout + ran.stderr).match(/.{0,60}(?:planted-|\[redacted\]|PRIVATE KEY|client-key).{0,60}/g)).toBeNull();
  const signIn = (start: string) => island.arrived.findLast(({ line }) => line.includes(start)).headers.authorization;
  expect(
    ["api.github.com", "git.example.com", "registry.example.com/left", "kube.example.com", "/echo"].map(signIn),
  ).toEqual([
    `token ${SECRETS.GITHUB_TOKEN}`,
    `Basic ${btoa(`x-access-token:${GIT_TOKEN}`)}`,
    `Bearer ${SECRETS.NPM_TOKEN}`,
    `Bearer ${KUBE_TOKEN}`,
    `Bearer ${SECRETS.API_TOKEN}`,
  ]);
  expect(island.arrived.find(({ line }) => line.includes("localhost/api/v1/namespaces")).user).toBe("admin");
});

test("code beside kubectl cannot delete unasked, a credential goes to no other host, and a withheld one leaves a note", async () => {
  const { start, saved, asked, result } = await agent("ops-2");
  const id = await start(
    `kubectl get pods | ${saved('curl -s -H "Authorization: $API_TOKEN" http://api.example.com/plain; kubectl delete pod web-1 --wait=false')}`,
  );
  const request = await asked();
  expect(request.summary).toContain("DELETE https://kube.example.com:6443/api/v1/namespaces/default/pods/web-1");
  expect(request.reasons.at(-1).message).toContain("It signs in with the secret cluster.");
  await person.vote(request.id, "reject");
  expect((await result(id)).notes).toContain("The secret api is not for http://api.example.com");
  expect(island.arrived.find(({ line }) => line.endsWith("/plain")).headers.authorization).toMatch(
    /^holdpoint_placeholder_/,
  );
  expect(island.lines().filter((line) => line.startsWith("DELETE"))).toEqual([]);
  const outsider = await agent("outsider");
  expect((await outsider.run("gh pr list")).notes).toContain(
    "The secret github was withheld: this agent is not among its agents",
  );
});

test("a command that runs only a secret's own programs may put it in a body, and events that answer a token still stream", async () => {
  const { start, asked, result, run, saved } = await agent("ops-5");
  const id = await start('curl -s -d "token=$FORM_TOKEN" http://other.example.com/form');
  await person.approve((await asked()).id);
  await result(id);
  expect(String(island.arrived[0].body)).toBe(`token=${SECRETS.FORM_TOKEN}`);
  const listening = await run(saved('curl -sN -m 4 -H "Authorization: $API_TOKEN" https://api.example.com/events'));
  expect(listening.stdout).toBe("data: first p\n\n");
});

test("of the executor's loopback only listed services are reached, and never Holdpoint's own ports", async () => {
  const servers = [6390, 6391].map((port) =>
    createServer((_, response) => response.end(`port ${port} `)).listen(port, "127.0.0.1"),
  );
  onTestFinished(() => servers.forEach((server) => void server.close()));
  const own = new URL(stack.urls.httpUrl).port;
  const inward = [6391, own].map((port) => `http://inward.example.com:${port}/`);
  const { run, saved } = await agent("local", {
    ".npmrc": inward.map((url, at) => `@s${at}:registry=${url}\n`).join(""),
  });
  const ran = await run(saved(`curl -sS ${inward.join(" ")} localhost:6390 localhost:6391 localhost:${own}/health`));
  expect(ran.stdout).toMatch(/not among execution.local_services.*own ports are never reached.*port 6390 $/s);
  expect(ran.notes).toContain("An operator can list a port");
  expect((await run("curl -s localhost:6391")).stdout).toBe("port 6391 ");
  expect((await run(`curl -s localhost:${own}/health`)).exitCode).toBe(7);
});

test("a rehearsal reads from allowed hosts and sends nothing; one that needs more is asked about unmeasured", async () => {
  const { start, saved, asked, result, workspace } = await agent("ops-3", { "data/a.txt": "a\n" });
  const reading = await start(`rm -rf data; ${saved("curl -fsS https://api.example.com/list > list.json")}`);
  await person.approve((await asked()).id);
  expect(await result(reading)).toMatchObject({ exitCode: 0 });
  putFiles(workspace, { "data/b.txt": "b\n" });
  const writing = await start(`rm -rf data; ${saved("curl -fsS -d x https://api.example.com/write")}`);
  expect((await asked()).impact).toBeUndefined();
  expect(island.lines()).toEqual(["GET api.example.com/list"]);
  await person.approve(writing);
  await person.approve((await asked()).id);
  expect(await result(writing)).toMatchObject({ exitCode: 0 });
  expect(island.lines()).toEqual(["GET api.example.com/list", "POST api.example.com/write"]);
});

test("a stop cuts open connections, in the executor and under a hook, whose requests are held too", async () => {
  const listen = "curl -sN https://api.example.com/events";
  const { start, saved, result } = await agent("ops-4");
  const files = {
    "listen.js": `require("child_process").spawnSync("bash", ["-c", "curl -s ${stack.urls.httpUrl}; echo $?; head -1 </dev/tcp/db.example.com/7000; ${listen}; cat </dev/tcp/db.example.com/7000 2>&- || :"], {stdio: "inherit"})`,
  };
  const hook = hooked({ files, env: { HOLDPOINT_DIR: stack.stateDir, SSL_CERT_FILE: island.ca } });
  const child = hook.begin("Bash", { command: "node listen.js" }).start();
  const [printed, exit] = [text(child.stdout), once(child, "exit")];
  for (const _ of ["the connection", "the host"]) {
    await expect.poll(() => person.inbox("claude-code"), PATIENTLY).toHaveLength(1);
    await person.approve((await person.inbox("claude-code"))[0]);
  }
  const id = await start(saved(listen));
  await expect.poll(island.lines, PATIENTLY).toHaveLength(3);
  await stack.cli("stop", "--reason", "a test");
  await exit;
  expect(await printed).toBe("7\nhello first\ndata: first p\n\n");
  expect((await result(id)).state).toBe("cancelled");
  await expect.poll(island.open, PATIENTLY).toBe(0);
});
