import { describe, expect, test } from "vitest";
import { describePlace } from "#protocol";
import { effectsOf } from "../testing.ts";

const BEFORE = {
  kubernetes: { context: "dev" },
  docker: { context: "dev" },
  gcloud: { project: "dev" },
  azure: { account: "dev" },
  terraform: { stack: "dev" },
  git: { repository: "example.com/acme/dev" },
};
const places = new Proxy({}, { get: (_all, key) => BEFORE[String(key).split("#")[0]] });

const lastPlace = (command) =>
  describePlace(effectsOf(command, { facts: { places } }).findLast(({ place }) => place).place);

describe.each([
  {
    last: "git push -f",
    switches: ["gh pr checkout 12", "git config remote.pushDefault upstream", 'git switch "$B"'],
    others: ["git switch -c other", "git config branch.a.rebase true"],
  },
  {
    last: "kubectl -n a delete pod a",
    switches: [
      "aws eks update-kubeconfig --name live",
      "aws --region eu-west-1 --profile=ops eks update-kubeconfig --name live",
      "aws eks --region eu-west-1 update-kubeconfig --name live",
      "eksctl utils write-kubeconfig --cluster live",
      "gcloud container clusters get-credentials live",
      "gcloud beta container clusters create-auto live",
      "az aks get-credentials -n live -g a",
      "doctl kubernetes cluster kubeconfig save live",
      "oc login https://live.example.com",
      "oc project live",
      "tsh kube login live",
      "kind create cluster",
      "minikube start",
      "kubie ctx live",
      "kubectl ctx live",
      "kubectl config set current-context live",
      "kubectl config set-cluster dev --server https://live.example.com",
      "kubectl config set-context --current --cluster=live",
      "kubectx dev && aws eks update-kubeconfig --name live",
      "sudo -E bash -c 'aws eks update-kubeconfig --name live'",
      "cp live.yaml ~/.kube/config",
      "ln -sf live ~/.kube/config",
      "cat live.yaml > ~/.kube/config",
    ],
    others: [
      "kubectl get ns",
      "kubectl ctx",
      "kubectl config get-contexts",
      "aws eks list-clusters",
      "docker login",
      "ls ~/.kube",
      "chmod 600 ~/.kube/config",
      "echo aws eks update-kubeconfig",
      "ssh box aws eks update-kubeconfig --name live",
    ],
  },
  {
    last: "docker volume rm a",
    switches: ["docker context update dev --docker host=ssh://live"],
    others: ["docker ps"],
  },
  {
    last: "gcloud sql instances delete a",
    switches: ["gcloud config set core/project live", "gcloud config configurations create live"],
    others: ["gcloud config set disable_prompts true", "gcloud container clusters get-credentials live"],
  },
  {
    last: "az group delete -g a",
    switches: ["az login --tenant a", "az account set -n live"],
    others: ["az account show"],
  },
  { last: "terraform destroy", switches: ["echo live > .terraform/environment"], others: ["terraform init"] },
  {
    last: "git push -f origin a",
    switches: [
      "git remote rename live origin",
      "git config remote.origin.url git@example.com:acme/live",
      "git config --global url.git@live.example.com:.insteadOf git@example.com:",
      "gh repo fork --remote",
      "sed -i s/a/b/ .git/config",
      "export GIT_CONFIG_GLOBAL=other",
    ],
    others: [
      "git remote add upstream git@example.com:acme/live",
      "git config remote.origin.url",
      "git config --get-regexp remote.origin.url x",
      "git config user.name a",
      "git commit -m 'remote rename'",
      "git switch other",
      "git branch -u upstream/a",
      "git config branch.a.remote upstream",
      "git config remote.origin.prune true",
      "gh pr checkout 12",
    ],
  },
])("$last", ({ last, switches, others }) => {
  test.each(switches)("does not claim the old place after `%s`", (first) => {
    expect(lastPlace(`${first} && ${last}`)).toMatch(/^\w+ only known at run time \(was \S*dev\)/);
  });

  test.each(others)("keeps its place after `%s`", (first) => {
    expect(lastPlace(`${first} && ${last}`)).toMatch(/^\w+ \S*dev\b/);
  });
});

const MOVED = "example.com/acme/live or example.com/acme/dev or …";

test.each([
  ["git remote set-url origin https://me:pw@example.com/acme/live.git && git push origin a", MOVED],
  ["git remote set-url --add origin https://me:p/w@example.com/acme/live && git push origin a", MOVED],
  ["git remote add -t a up git@example.com:acme/live && git push up a", MOVED],
  ["git remote add up git@example.com:acme/live && git push", MOVED],
  ["git remote set-url origin git@example.com:acme/live && gh release delete v1", MOVED],
  [
    "git remote add up https://me:pw@example.com:8443 && git push up a",
    "https://example.com:8443 or example.com/acme/dev or …",
  ],
  [
    "git -c remote.origin.url=git@example.com:acme/live push origin a",
    "only known at run time (was example.com/acme/dev)",
  ],
  ["git -c branch.a.remote=up push origin a", "example.com/acme/dev"],
])("a remote that is moved: %s", (command, repository) => {
  expect(lastPlace(command)).toBe(`repository ${repository}`);
});

test.each([
  ["git remote add up https://other.example/a && git push up a", "dangerous"],
  ["git remote add origin https://other.example/a && git switch -c a && git push", "dangerous"],
  ["git remote add up https://other.example/a && git push origin a", "warning"],
])("a push to a remote just added is judged as one to its address: %s", (command, risk) => {
  expect(effectsOf(command).at(-1)).toMatchObject({ kind: "git.push", risk });
});

test("a switch that may change nothing leaves production marked", () => {
  const facts = { places: { "kubernetes##": { context: "main", cluster: "prod.example.com" } } };
  expect(effectsOf("kind create cluster; kubectl delete pod a", { facts }).at(-1).traits).toContain("production");
});

test("a switch by name after another kind is named", () => {
  expect(lastPlace("kind create cluster && kubectx live && kubectl -n a delete pod a")).toBe(
    "context live or …, namespace a",
  );
});
