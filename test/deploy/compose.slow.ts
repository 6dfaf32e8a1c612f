// docker-compose.yml on a real Docker engine, with the commands that the docs show. The tests follow on from each other.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFailed, test, vi } from "vitest";
import { connectNats, SERVICES } from "#bus";
import type { RawAgent } from "../support/raw-agent.ts";
import { PATIENTLY, writeFiles } from "../support/stack.ts";
import { BASE, Deployment } from "./deployment.ts";
import { withoutDocker } from "./docker-host.ts";

/** The block of shell commands on a page that has these words. */
function documented(page: string, words: string) {
  const blocks = [...readFileSync(`docs/${page}.md`, "utf8").matchAll(/^```sh\n(.*?)^```/gms)].map(([, text]) => text);
  const found = blocks.filter((text) => text.includes(words));
  expect(found).toHaveLength(1);
  return found[0];
}

describe.skipIf(withoutDocker)("docker-compose.yml on Docker", () => {
  const deployment = new Deployment();
  const sh = (script: string) => deployment.sh(script);
  let agent: RawAgent;

  const containers = async (format: string, names: readonly string[] = SERVICES) =>
    (await sh(`docker inspect --format '${format}' $(docker compose ps --all --quiet ${names.join(" ")})`))
      .trim()
      .split("\n");
  const healthBecomes = (status: string) =>
    expect
      .poll(() => containers("{{.State.Health.Status}}"), { timeout: 120_000, interval: 1000 })
      .toEqual(SERVICES.map(() => status));
  const ready = async () => {
    await healthBecomes("healthy");
    await vi.waitFor(() => agent.connection.flush(), PATIENTLY);
  };
  const put = (path: string, text: string) =>
    sh(`docker compose exec -T executor install -D -m 644 /dev/stdin /workspace/${path} <<'END'\n${text}\nEND`);

  const hold = async (folder: string) => {
    await put(`${folder}/notes.txt`, folder);
    await agent.run(folder, `rm -rf ${folder}`);
    await agent.reaches(folder, "pending");
    expect(existsSync(deployment.volume("workspace", folder))).toBe(true);
  };
  const release = async (folder: string) => {
    await deployment.cli("approver", "approve", folder);
    await agent.reaches(folder, "succeeded");
    expect(existsSync(deployment.volume("workspace", folder))).toBe(false);
  };
  const undo = async (folder: string) => {
    await deployment.cli("operator", "undo", folder);
    expect(readFileSync(deployment.volume("workspace", folder, "notes.txt"), "utf8")).toBe(`${folder}\n`);
  };
  const expectRecorded = async (id: string, ...types: string[]) => {
    const query = `SELECT type FROM events WHERE proposal_id = '${id}'`;
    const recorded = async () => (await deployment.cli("operator", "audit", "sql", query)).map(({ type }) => type);
    await expect.poll(recorded, PATIENTLY).toEqual(expect.arrayContaining(types));
    expect((await recorded()).filter((type) => type === "proposed")).toHaveLength(1);
    expect(await deployment.cli("operator", "audit", "verify")).toMatchObject({ ok: true });
  };

  beforeAll(async () => {
    await deployment.prepare();
    // The API's own certificate, which the executor is told to trust.
    await sh(`mkdir tls && openssl req -x509 -newkey rsa:2048 -nodes -keyout tls/key.pem -out tls/api.pem \
      -subj /CN=api.example.com -addext subjectAltName=DNS:api.example.com`);
    writeFiles(deployment.file(), { "executor.env": "SSL_CERT_FILE=/etc/ssl/api.pem\n" });
  }, 1_200_000);
  beforeEach(() => onTestFailed(async () => console.error(await deployment.logs())));
  afterAll(() => deployment.dispose());

  test("the first start, on empty volumes, brings every service up at its first try", async () => {
    // The CLI is on this machine, so its command comes further down.
    const [start] = documented("deployment", "agents add").split("holdpoint agents add");
    const token = await sh(`{ ${start}\n} >&2; echo "$HOLDPOINT_TOKEN"`);
    expect(token.trim()).toBe(readFileSync(deployment.volume("secrets", "tokens/operator"), "utf8").trim());
    await healthBecomes("healthy");
    expect(new Set(await containers("{{.RestartCount}}", []))).toEqual(new Set(["0"]));
    agent = await deployment.connect(await deployment.cli("operator", "agents", "add", "builder"));
    expect(agent.credentials.natsUrl).toBe(deployment.natsUrl);
  });

  test("an action is held, approved, run, undone and recorded", async () => {
    await hold("tidy");
    await release("tidy");
    await undo("tidy");
    await expectRecorded("tidy", "finished", "undone");
  });

  test("the executor has the shipped seccomp profile and no capability, and an action cannot read its share", async () => {
    const [options] = await containers("{{json .HostConfig.SecurityOpt}}", ["executor"]);
    const profile = JSON.parse(options).find((option) => option.startsWith("seccomp="));
    expect(JSON.parse(profile.slice("seccomp=".length))).toEqual(
      JSON.parse(readFileSync("deploy/executor-seccomp.json", "utf8")),
    );
    const status = await sh("docker compose exec -T executor cat /proc/1/status");
    expect(status).toMatch(/^Uid:\t1000\t.*^CapBnd:\t0+$.*^NoNewPrivs:\t1$.*^Seccomp:\t2$/ms);
    // Docker's own profile is why it needs one.
    const sandbox = (service: string) => `docker compose exec -T ${service} bwrap --unshare-user --bind / / true`;
    await sh(sandbox("executor"));
    await expect(sh(sandbox("classifier"))).rejects.toThrow(/bwrap: .*namespace/);

    await put("look.js", 'console.log(require("fs").existsSync("/var/lib/holdpoint/share/executor.json"))');
    await agent.run("look", "node look.js");
    expect((await agent.reaches("look", "succeeded")).result.stdout).toBe("false\n");
  });

  test("the gate holds a request from the sandbox until it is approved, and drops one that is rejected", async () => {
    await sh(`docker run --detach --name api --network holdpoint_bus --network-alias api.example.com \
      --volume "$PWD/tls:/tls:ro" --volume "$PWD/test/deploy/stand-ins/api.ts:/api.mts:ro" ${BASE} node /api.mts`);
    await expect.poll(() => sh("docker logs api 2>&1"), PATIENTLY).toContain("listening");
    const asked = () =>
      vi.waitFor(async () => {
        const open = await deployment.cli("approver", "pending");
        expect(open).toHaveLength(1);
        return open[0];
      }, PATIENTLY);

    await put(
      "clean.js",
      `for (const id of [7, 8]) {
        const args = ["-sS", "-X", "DELETE", "https://api.example.com/volumes/" + id];
        require("child_process").spawnSync("curl", args, { stdio: "inherit" });
      }`,
    );
    await agent.run("clean", "node clean.js");
    const first = await asked();
    expect(first.summary).toBe("DELETE https://api.example.com/volumes/7 (sent by node clean.js)");
    expect(await sh("docker logs api")).toBe("");
    await deployment.cli("approver", "approve", first.id);
    const second = await asked();
    expect(second.summary).toContain("/volumes/8");
    await deployment.cli("approver", "reject", second.id);

    expect((await agent.reaches("clean", "succeeded")).result.stdout).toMatch(/^from the API.*volumes\/8 was refused/s);
    expect(await sh("docker logs api")).toBe("DELETE /volumes/7\n");
    await sh("docker rm --force api");
  });

  test("the executor's network reaches neither Temporal nor a database", async () => {
    const connects = async (from: string, to: string, port: number) => {
      const [address] = await containers("{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", [to]);
      const attempt = `docker compose exec -T ${from} timeout 2 bash -c ': < /dev/tcp/${address}/${port}'`;
      return (await sh(`${attempt} && echo yes || echo no`)).trim();
    };
    for (const [user, server, port] of [
      ["approvals", "temporal", 7233],
      ["temporal", "postgres", 5432],
      ["audit", "clickhouse", 8123],
    ]) {
      const reach = [await connects(user, server, port), await connects("executor", server, port)];
      expect(reach, server).toEqual(["yes", "no"]);
    }
  });

  test("a change to the mounted policy applies without a restart", async () => {
    const state = async () => (await agent.propose({ action: { kind: "shell", command: "ls" } })).state;
    for (const [policy, expected] of [
      ["blocked_tools: [shell]\n", "blocked"],
      ["{}\n", "allowed"],
    ]) {
      writeFileSync(deployment.file("deploy/compose/policy/policy.yaml"), policy);
      await expect.poll(state, PATIENTLY).toBe(expected);
    }
  });

  test("every probe fails while NATS is away, and then recovers", async () => {
    await sh("docker compose stop nats");
    await healthBecomes("unhealthy");
    await sh("docker start holdpoint-nats-1");
    await ready();
  });

  test("keys rotate: old requests, undo and the record carry on, and an old share is shut out", async () => {
    const share = () => JSON.parse(readFileSync(deployment.volume("share-policy", "policy.json"), "utf8"));
    const connect = ({ natsCreds }) => connectNats({ HOLDPOINT_NATS_URL: deployment.natsUrl }, "policy", natsCreds);
    const commands = documented("operations", "docker compose run --rm secrets setup keys add");
    const step = (name: string) => commands.replace("keys add", `keys ${name}`);
    const old = share();
    await hold("done");
    await release("done");
    await hold("waiting");

    await sh(step("add"));
    await ready();
    // Half-way through a rolling restart, only some use the new keys.
    const early = ["classifier", "gateway"];
    await sh(step("use").replace(/restart .*/, `restart ${early.join(" ")}`));
    await ready();
    await hold("mixed");
    await release("mixed");
    await sh(`docker compose restart ${SERVICES.filter((name) => !early.includes(name)).join(" ")}`);
    await ready();
    await (await connect(old)).close();
    await sh(step("retire"));
    await ready();

    expect(share().keys.verifying.map(({ id }) => id)).not.toContain(old.keys.signing.id);
    await expect(connect(old)).rejects.toThrow(/Authorization|revoked/i);
    await release("waiting");
    await undo("done");
    await expectRecorded("waiting", "finished");
  });

  test("services stop cleanly, and a backup restores the deployment on a fresh machine", async () => {
    await hold("before");
    await release("before");
    await hold("across");

    const [, stop, loop, start] = /^(.*?)(for volume .*?\ndone\n)(.*)$/s.exec(
      documented("operations", "for volume in"),
    );
    await sh(stop);
    expect(await containers("{{.State.ExitCode}}")).toEqual(SERVICES.map(() => "0"));
    await sh(loop);
    await deployment.wipe();
    expect(existsSync(deployment.volume("nats"))).toBe(false);

    await sh("docker compose create");
    await sh(loop.replace("docker run", "docker run --interactive").replace("-cf", "-xf").replace(" > ", " < "));
    await sh(start);
    await ready();

    await release("across");
    await undo("before");
    await expectRecorded("before", "finished", "undone");
    await expectRecorded("across", "finished");
  });
});
