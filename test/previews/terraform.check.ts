import { execFile, execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { lacks, tool } from "../deploy/tools.ts";
import { Previews } from "../support/previews.ts";
import { PATIENTLY, writeFiles } from "../support/stack.ts";

const line = new Previews();
const { stack } = line;
/** The resources that exist, which provisioners make and remove. */
const cloud = new Set<string>();
const server = createServer(({ method, url }, response) => {
  cloud[method === "DELETE" ? "delete" : "add"](url.slice(1));
  response.end();
});
let url: string;

const resource = (name: string, more = "", afterwards = "true") => `resource "terraform_data" "${name}" {
  ${more}
  provisioner "local-exec" { command = "curl -sX PUT ${url}/${name} && ${afterwards}" }
  provisioner "local-exec" {
    when    = destroy
    command = "curl -sX DELETE ${url}/${name}"
  }
}\n`;
const configure = (folder: string, ...blocks: string[]) =>
  writeFiles(stack.workspace, { [`${folder}/main.tf`]: blocks.join("") });
const tofu = (folder: string, ...args: string[]) =>
  promisify(execFile)(tool("tofu"), args, {
    cwd: stack.path(folder),
    env: { PATH: process.env.PATH, HOME: stack.root },
  });
const recorded = (folder: string) =>
  JSON.parse(stack.read(`${folder}/terraform.tfstate`))
    .resources.map(({ name }) => name)
    .sort();

describe.skipIf(lacks("tofu"))("previews of OpenTofu", () => {
  beforeAll(async () => {
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    url = `http://127.0.0.1:${server.address().port}`;
    await line.up(
      {
        rules: [{ id: "applies", match: { kind: "infra.write", place: { folder: "allowed" } }, verdict: "allow" }],
        execution: { local_services: [server.address().port] },
      },
      { PATH: `${dirname(tool("tofu"))}:${process.env.PATH}` },
    );
  });
  afterAll(() => Promise.all([stack.dispose(), server.close()]));

  test("with local state, init, plan and apply work again and again, and the plan leads with what is destroyed", async () => {
    const password = 'variable "pw" {\n  sensitive = true\n}\n';
    configure(
      "infra",
      password,
      resource("db", "input = var.pw", `echo \${var.pw} > dsn.txt`),
      resource("old"),
      resource("web", 'triggers_replace = "1"'),
    );
    writeFiles(stack.workspace, { "infra/terraform.tfvars": 'pw = "correct-horse"\n' });
    for (const command of ["tofu init", "tofu plan"])
      expect(await line.propose(`cd infra && ${command}`)).toMatchObject({ state: "succeeded" });
    const first = await line.previewed("cd infra && tofu apply -auto-approve");
    expect([first.impact.summary, cloud.size, existsSync(stack.path("infra/terraform.tfstate"))]).toEqual([
      "Creates 3 resources in the workspace default of infra. Cannot be undone",
      0,
      false,
    ]);
    expect([(await line.approve(first.id)).state, [...cloud].sort(), recorded("infra")]).toEqual([
      "succeeded",
      ["db", "old", "web"],
      ["db", "old", "web"],
    ]);
    expect([stack.read("infra/dsn.txt"), JSON.stringify(await line.changes(first.id)).includes("horse")]).toEqual([
      "correct-horse\n",
      false,
    ]);
    expect((await line.propose("ls && tofu -chdir=infra plan | tee plan.txt")).result.stdout).toContain("No changes");
    expect((await line.propose("tofu -chdir=infra plan && grep -r horse infra")).result?.stdout ?? "").not.toContain(
      "correct-horse",
    );

    configure(
      "infra",
      password,
      resource("cache"),
      resource("db", 'input = "${var.pw}!"'),
      resource("web", 'triggers_replace = "2"'),
    );
    const state = stack.read("infra/terraform.tfstate");
    const second = await line.previewed("cd infra && tofu init && tofu plan -out=p && tofu apply p");
    expect(second.remote.map(({ change, path }) => `${change} ${path.split(".")[1]}`)).toEqual([
      "deleted old",
      "replaced web",
      "changed db",
      "created cache",
    ]);
    expect([JSON.stringify(second).includes("correct-horse"), stack.read("infra/terraform.tfstate")]).toEqual([
      false,
      state,
    ]);
    expect([(await line.approve(second.id)).state, recorded("infra")]).toEqual(["succeeded", ["cache", "db", "web"]]);

    const { code, stdout } = await stack.cli("undo", second.id);
    expect([code, stdout, recorded("infra")]).toEqual([
      1,
      expect.stringMatching(/^Not undone .*stands.*Destroys 1 resource/),
      ["cache", "db", "web"],
    ]);
  });

  test("the plan that was shown is the one applied, unless the state has moved", async () => {
    configure("saved", resource("stamp", "input = plantimestamp()"));
    const shown = await line.previewed("tofu -chdir=saved apply -auto-approve");
    const [stamp] = /\d{4}-[\dT:-]+Z/.exec(shown.remote[0].diff);
    await expect.poll(() => Date.now() - Date.parse(stamp), PATIENTLY).toBeGreaterThan(2000);
    expect([(await line.approve(shown.id)).state, stack.read("saved/terraform.tfstate")]).toEqual([
      "succeeded",
      expect.stringContaining(stamp),
    ]);

    configure("saved", resource("stamp"), resource("extra"));
    const { id } = await line.previewed("tofu -chdir=saved destroy -auto-approve");
    await tofu("saved", "apply", "-auto-approve");
    expect(await line.approve(id)).toMatchObject({
      state: "pending",
      revised: { why: expect.stringContaining("terraform_data.extra (new)") },
    });
    expect([cloud.has("extra"), (await line.approve(id)).state, cloud.has("extra"), recorded("saved")]).toEqual([
      true,
      "succeeded",
      false,
      [],
    ]);
  });

  test("an apply that is allowed asks once it would destroy, and a plan that fails is said to", async () => {
    configure("allowed", resource("kept"));
    expect((await line.propose("tofu -chdir=allowed apply -auto-approve")).state).toBe("succeeded");
    expect([
      (await line.propose("echo no | tofu -chdir=allowed destroy")).execution.unmeasured,
      cloud.has("kept"),
    ]).toEqual([expect.stringContaining("own question"), true]);
    configure("allowed", "\n");
    expect([(await line.propose("tofu -chdir=allowed apply -auto-approve")).state, cloud.has("kept")]).toEqual([
      "pending",
      true,
    ]);
    configure("broken", "resource {\n");
    expect((await line.propose("tofu -chdir=broken apply -auto-approve")).execution.unmeasured).toContain(
      "It gave no plan",
    );
  });

  test("state that lies outside the workspace is refused, and not taken for empty", async () => {
    const elsewhere = `${stack.root}/prod.tfstate`;
    configure("outside", `terraform {\n  backend "local" {\n    path = "${elsewhere}"\n  }\n}\n`, resource("lost"));
    for (const command of [
      "cd outside && tofu init && tofu apply -auto-approve",
      "tofu -chdir=outside plan",
      `tofu -chdir=infra apply -state=${elsewhere}`,
    ])
      expect(await line.propose(command)).toMatchObject({
        state: "failed",
        next: expect.stringContaining(`${elsewhere}, lies outside`),
      });
    expect(cloud.has("lost")).toBe(false);
  });

  test.each([
    ["cancelled", (id) => line.as("agent", "POST", `/v1/proposals/${id}/cancel`, {})],
    ["unknown", () => line.executor.stop("SIGKILL").then(line.restartExecutor)],
  ])("a run that ends as %s in mid-apply keeps the state of what it made", async (ending, cutShort) => {
    const [made, slow] = [`made_${ending}`, `slow_${ending}`];
    configure(ending, resource(made), resource(slow, `depends_on = [terraform_data.${made}]`, "sleep 200"));
    const { id } = await line.previewed(`tofu -chdir=${ending} apply -auto-approve`);
    await line.vote(id);
    await expect.poll(() => cloud.has(slow), PATIENTLY).toBe(true);
    await cutShort(id);
    expect((await line.outcome(id)).state).toBe(ending);
    await expect.poll(() => readdirSync(stack.path(ending)), PATIENTLY).toContain("terraform.tfstate");
    await expect
      .poll(() => execFileSync("ps", ["-eo", "args"]).toString(), PATIENTLY)
      .not.toContain(`${slow} && sleep`);
    expect([recorded(ending), (await line.undo(id)).undone]).toEqual([expect.arrayContaining([made]), []]);
  });
});
