import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { classify, defaultClassifierSettings } from "#effects";
import { describePlace } from "#protocol";
import { gatherFacts } from "./gather.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-places-")));
const context = { workspace: join(root, "app"), cwd: join(root, "app"), home: join(root, "home") };
afterAll(() => rmSync(root, { recursive: true }));

for (const [name, text] of Object.entries({
  "home/.kube/config": `current-context: staging
contexts: [{name: staging, context: {cluster: a, namespace: dev}}, {name: eu, context: {cluster: b}}]
clusters: [{name: a, cluster: {server: "https://a.example.com:6443"}}, {name: b, cluster: {server: "https://b.example.com"}}]
users: [{name: me, user: {token: hunter2}}]`,
  "home/.kube/other": "current-context: other\n",
  "home/.docker/config.json": '{\n\t"currentContext": "builder",\n\t"auths": {"a": {"auth": "hunter2"}}\n}',
  "home/.config/gcloud/active_config": "work",
  "home/.config/gcloud/configurations/config_work": "[core]\r\nproject = shop\r\n",
  "home/.azure/azureProfile.json": `\uFEFF${JSON.stringify({ subscriptions: [{ name: "a" }, { name: "b", isDefault: true }] })}`,
  "home/token": "hunter2",
  "app/eu/.terraform/environment": "blue",
  "app/linked/.terraform/keep": "",
})) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), text);
}
symlinkSync(join(root, "home/token"), join(root, "app/linked/.terraform/environment"));
for (const args of [
  "init --quiet --initial-branch topic",
  "remote add origin https://me:hunter2@example.com/acme/shop.git",
  "remote add fork git@example.com:me/shop.git",
  "remote add mirror https://old.example.com/acme/shop.git",
  "config url.git@new.example.com:.pushInsteadOf https://old.example.com/",
  "config url.https://example.com/acme/.insteadOf acme:",
  "config branch.forked.remote fork",
  "remote add both acme:one",
  "remote set-url --add both acme:two",
])
  execFileSync("git", args.split(" "), { cwd: context.cwd });

async function look(command, env = {}) {
  const action = { kind: "shell", command } as const;
  const facts = await gatherFacts(action, context, defaultClassifierSettings, { env });
  expect(JSON.stringify(facts)).not.toContain("hunter2");
  return { facts, effects: classify(action, context, facts, defaultClassifierSettings) };
}

test.each([
  ["kubectl delete pod a", {}, "context staging, cluster a.example.com:6443, namespace dev"],
  ["helm --kube-context eu uninstall a", {}, "context eu, cluster b.example.com, namespace default"],
  ["kubectl delete pod a", { KUBECONFIG: join(root, "home/.kube/other") }, "context other, namespace default"],
  [`cd / && git --git-dir ${context.cwd}/.git push -f origin a`, {}, "repository example.com/acme/shop"],
  ["git switch -c other && git push -f", {}, "repository example.com/acme/shop"],
  ["git switch forked && git push -f", {}, "repository example.com/me/shop"],
  ["git switch feature/a && git push -f", {}, "repository example.com/acme/shop"],
  ["git checkout -b other fork/other && git push -f", {}, "repository example.com/me/shop"],
  ["git branch -u fork/topic && git push -f", {}, "repository example.com/me/shop"],
  ["docker volume rm a", {}, "context builder"],
  ["gcloud sql instances delete a", {}, "project shop"],
  ["az group delete -n a", {}, "account b"],
  ["aws s3 rb s3://a", {}, "profile default"],
  ["aws s3 rb s3://a", { AWS_PROFILE: "ops", AWS_REGION: "eu-west-1" }, "profile ops, region eu-west-1"],
  ["terraform -chdir=eu destroy", {}, "stack blue, folder eu"],
  ["terraform destroy", {}, "stack default"],
  ["psql -f a.sql", {}, "host localhost, database default"],
  ["psql -f a.sql", { PGHOST: "db", PGDATABASE: "shop", PGPASSWORD: "hunter2" }, "host db, database shop"],
  ["psql -h localhost -f a.sql", { PGHOST: "db", PGPASSWORD: "hunter2" }, "host localhost, database default"],
  ["prisma migrate reset", { DATABASE_URL: "postgres://a:hunter2@db/shop?password=hunter2" }, "host db, database shop"],
  ["git push -f", {}, "repository example.com/acme/shop"],
  ["git push -f fork topic", {}, "repository example.com/me/shop"],
  ["git push -f mirror topic", {}, "repository new.example.com/acme/shop"],
  ["git push -f https://old.example.com/acme/shop topic", {}, "repository new.example.com/acme/shop"],
  ["git push -f acme:site topic", {}, "repository example.com/acme/site"],
  ["git push -f both topic", {}, "repository example.com/acme/one,example.com/acme/two"],
  ["git push -f https://me:pw@example.org/a/b.git topic", {}, "repository example.org/a/b"],
  ["gh release delete v1", {}, "repository example.com/acme/shop"],
])("%s with %j lands in %s", async (command, env, place) => {
  const { effects } = await look(command, env);
  expect(effects.filter((made) => made.place).map((made) => describePlace(made.place))).toEqual([place]);
});

test("a push sets the remote of the next", async () => {
  const { effects } = await look("git push -u fork topic && git push -f");
  expect(effects.at(-1).place).toEqual({ repository: "example.com/me/shop" });
});

test("a workspace's name is not read through a link", async () => {
  expect((await look("terraform -chdir=linked destroy")).facts.failure).toContain("is a link");
});
