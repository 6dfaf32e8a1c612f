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
    last: "kubectl -n a delete pod a",
    switches: [
      "aws eks update-kubeconfig --name live",
      "aws --region eu-west-1 --profile=ops eks update-kubeconfig --name live",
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
    ],
  },
])("$last", ({ last, switches, others }) => {
  test.each(switches)("does not claim the old place after `%s`", (first) => {
    expect(lastPlace(`${first} && ${last}`)).toMatch(/^\w+ only known at run time/);
  });

  test.each(others)("keeps its place after `%s`", (first) => {
    expect(lastPlace(`${first} && ${last}`)).toMatch(/^\w+ \S*dev\b/);
  });
});

test.each([
  [
    "git remote set-url origin https://me:pw@example.com/acme/live.git && git push origin a",
    "example.com/acme/live or …",
  ],
  ["git remote add -t a up git@example.com:acme/live && git push up a", "example.com/acme/live or …"],
  ["git remote add up git@example.com:acme/live && git push", "example.com/acme/dev or example.com/acme/live or …"],
  [
    "git remote set-url origin git@example.com:acme/live && gh release delete v1",
    "example.com/acme/dev or example.com/acme/live or …",
  ],
  ["git -c remote.origin.url=git@example.com:acme/live push origin a", "only known at run time"],
])("a remote that is moved: %s", (command, repository) => {
  expect(lastPlace(command)).toBe(`repository ${repository}`);
});

test("a switch by name after another kind is named", () => {
  expect(lastPlace("kind create cluster && kubectx live && kubectl -n a delete pod a")).toBe(
    "context live or …, namespace a",
  );
});
