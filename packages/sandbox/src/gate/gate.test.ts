// The gate's deciding functions. test/gate has it with real clients.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { classify, defaultClassifierSettings } from "#effects";
import { putFiles } from "../../../../test/support/sandbox.ts";
import { Secrets } from "../remote/secrets.ts";
import { barTo } from "./addresses.ts";
import { Expectations } from "./expected.ts";
import { pushesIn } from "./pushes.ts";
import { readSettings } from "./settings.ts";

const effectsOf = (command: string) =>
  classify({ kind: "shell", command }, { workspace: "/work/shop" }, {}, defaultClassifierSettings);

it.each([
  ["169.254.169.254", 80, /Link-local/],
  ["::ffff:169.254.169.254", 80, /Link-local/],
  ["64:ff9b::a9fe:a9fe", 80, /Link-local/],
  ["fe80::1", 80, /Link-local/],
  ["fd00:ec2::254", 80, /Link-local/],
  ["127.0.0.9", 7420, /own ports/],
  ["0.0.0.0", 7420, /own ports/],
  ["::1", 7420, /own ports/],
  ["192.0.2.4", 4222, /own ports/],
  ["127.0.0.1", 9200, /local_services/],
  ["127.0.0.1", 5432, /^$/],
  ["192.0.2.4", 7420, /^$/],
])("the address %s, port %i, is barred by %s", async (host, port, bar) => {
  const own = { urls: ["http://127.0.0.1:7420", "nats://192.0.2.4:4222"] };
  expect((await barTo({ host, port }, own, (each) => each !== 9200)) ?? "").toMatch(bar);
});

describe("what a command is expected to send", () => {
  const settings = {
    registries: ["https://registry.example.com", "https://forge.example.com/api/packages/npm"],
    packages: ["https://files.example.com/a.tgz"],
    remotes: ["https://me@git.example.com/team/shop.git", "git@ssh.example.com:team/shop.git"],
    authorities: [],
  };
  const SHOP = "https://git.example.com/team/shop.git";
  it.each([
    ["npm test", "GET https://registry.example.com/left", "everyday"],
    ["npm test", "PUT https://registry.example.com/left", undefined],
    ["npm test", "GET http://registry.example.com/left", undefined],
    ["npm ci", "GET https://files.example.com/a.tgz", "everyday"],
    ["npm ci", "GET https://files.example.com/a.tgz?more", undefined],
    ["npm test", `POST ${SHOP}/git-upload-pack`, "everyday"],
    ["npm test", "GET https://git.example.com/team/shop-other.git/info/refs", undefined],
    ["npm test", `POST ${SHOP}/git-receive-pack work`, undefined],
    ["git pull && npm test", "GET https://api.example.com/", undefined],
    ["git pull", "GET https://api.example.com/", undefined],
    ["git push origin work && npm test", `POST ${SHOP}/git-receive-pack work`, "named"],
    ["git push origin work && npm test", `POST ${SHOP}/git-receive-pack main`, undefined],
    ["git push origin work && npm test", `PUT ${SHOP}/info/anything`, undefined],
    ["git clone https://git.example.com/x/y z", "GET https://git.example.com/x/y/info/refs", "named"],
    ["curl https://api.example.com/a?b=1 && npm test", "GET https://api.example.com/a?b=1", "named"],
    ["curl https://api.example.com/a?b=1 && npm test", "GET https://api.example.com/a?b=stolen", undefined],
    ["curl https://api.example.com/a && npm test", "GET https://api.example.com/b", undefined],
    ["curl https://api.example.com/a && npm test", "DELETE https://api.example.com/a", undefined],
    ["kubectl delete pod web | cat", "DELETE https://kube.example.com/pods/web", "named"],
    ["kubectl get pods | node x.js", "DELETE https://kube.example.com/pods/web", undefined],
    ["psql -h db.example.com -c 'select 1'", "db.example.com:5432", "named"],
    ["psql -h db.example.com -c 'select 1' && npm test", "db.example.com:5432", undefined],
    ["pulumi preview", "DELETE https://api.example.com/a", undefined],
    ["alembic upgrade head", "db.example.com:5432", undefined],
    ["npm publish", "PUT https://registry.example.com/shop", "named"],
    ["npm publish", "PUT https://api.example.com/shop", undefined],
    ["npm ci", "GET https://forge.example.com/api/packages/npm/left", "everyday"],
    ["npm ci", "GET https://forge.example.com/api/projects/1/variables", undefined],
    ["git fetch", "ssh.example.com:22", "named"],
    ["npm test", "ssh.example.com:22", undefined],
  ])("after `%s`, %s is %s", (command, sent, expected) => {
    const expectations = new Expectations({ command, effects: effectsOf(command) });
    const [method, url, branch] = sent.split(" ");
    const [host, port] = sent.split(":");
    const found = url
      ? expectations.ofRequest(
          method,
          new URL(url),
          branch && [{ ref: `refs/heads/${branch}`, deletes: false }],
          settings,
        )
      : expectations.ofConnection({ host, port: Number(port) }, settings);
    expect(found.expected).toBe(expected);
  });

  it.each([
    ["psql -c 'select 1'", true],
    ["kubectl get pods", true],
    ["kubectl --server https://kube.example.com get pods", false],
    ["curl localhost:5432", true],
    ["curl localhost:3000", false],
    ["gh pr view", false],
    ["psql -c 'select 1' && npm test", false],
  ])("`%s` may use the machine's port 5432: %s", (command, may) => {
    expect(new Expectations({ command, effects: effectsOf(command) }).usesLocalPort(5432)).toBe(may);
  });

  it("reads a push's refs only where the whole list is there", () => {
    const line = (text: string) => (text.length + 4).toString(16).padStart(4, "0") + text;
    const list =
      line(`${"a".repeat(40)} ${"b".repeat(40)} refs/heads/x\0caps`) +
      line(`${"a".repeat(40)} ${"0".repeat(40)} refs/heads/y`);
    const read = (body: string) => pushesIn(new URL(`${SHOP}/git-receive-pack`), Buffer.from(body));
    expect(read(`${list}0000PACK`)).toEqual([
      { ref: "refs/heads/x", deletes: false },
      { ref: "refs/heads/y", deletes: true },
    ]);
    expect([list, "", "0000more", "\x1f\x8bzip", "0001"].map(read)).toEqual(
      Array(5).fill([{ ref: "unknown", deletes: false }]),
    );
  });
});

it("finds registries and remotes in settings as people save them, and not in comments", async () => {
  const home = mkdtempSync(join(tmpdir(), "holdpoint-settings-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  putFiles(home, {
    ".npmrc": "\uFEFF@team:registry = https://a.example.com/npm/\r\n; registry=https://no.example.com\r\n",
    ".config/pip/pip.conf": "[global]\nextra-index-url =\n    https://me:pw@b.example.com/simple\n",
    "shop/requirements-dev.txt": "--index-url https://c.example.com:8443/simple\n# -i https://no.example.com\n",
    "shop/pyproject.toml":
      '[project.urls]\nurl = "https://no.example.com"\n[[tool.uv.index]]\nurl = "https://d.example.com/simple"\n',
    "shop/pom.xml": "<url>https://no.example.com</url><repository><url>https://e.example.com/m2</url></repository>",
    "shop/yarn.lock": 'left@1:\n  resolved "https://files.example.com/left.tgz#abc"\n',
    "shop/.gitmodules": '[submodule "x"]\n\turl = https://git.example.com/x\n',
  });
  execFileSync("mkfifo", [join(home, "shop/.npmrc")]);
  const found = await readSettings([join(home, "shop")], home, { GOPROXY: "https://f.example.com,direct" });
  expect(found.registries.filter((origin) => origin.includes("example")).sort()).toEqual(
    [
      "a.example.com/npm",
      "b.example.com/simple",
      "c.example.com:8443/simple",
      "d.example.com/simple",
      "e.example.com/m2",
      "f.example.com",
    ].map((host) => `https://${host}`),
  );
  expect(found).toMatchObject({
    packages: ["https://files.example.com/left.tgz"],
    remotes: ["https://git.example.com/x"],
  });
});

describe("a secret", () => {
  const given = (binding: object, command: string, isGated = true, agent = "ops-1") =>
    new Secrets({ s: { from_env: "S", variable: "V", ...binding } }, { S: "the-value" }, agent).forCommand(
      effectsOf(command),
      isGated,
    );

  it("is a placeholder wherever the gate can add it, and the value only for a program that needs that", () => {
    const web = { programs: ["curl"], hosts: ["api.example.com"] };
    const database = { programs: ["psql"], hosts: ["db.example.com"] };
    expect(given(web, "curl https://api.example.com | node x.js").variables.V).toMatch(/^holdpoint_placeholder_/);
    expect(given(web, "curl https://api.example.com", false).variables.V).toBe("the-value");
    expect(given(database, "psql -h db.example.com -c 'select 1'").variables.V).toBe("the-value");
    expect(given(database, "psql -h db.example.com -c 'select 1' | node x.js")).toMatchObject({
      variables: {},
      withheld: [expect.any(String)],
    });
  });

  it("serves the agents that its globs match", () => {
    const binding = { programs: ["aws"], agents: ["ops-*"] };
    expect(given(binding, "aws s3 ls").variables).toEqual({ V: "the-value" });
    expect(given(binding, "aws s3 ls", true, "coder").variables).toEqual({});
  });
});
