import { describe, expect, test } from "vitest";
import { describePlace } from "#protocol";
import { effectsOf } from "../testing.ts";

const placesOf = (action, given?) => [
  ...new Set(
    effectsOf(action, given)
      .filter(({ kind, place }) => place && kind !== "secret.send")
      .map(({ place }) => describePlace(place)),
  ),
];

describe("a remote effect says where it lands", () => {
  test.each([
    ["kubectl --context staging -n dev delete deployment web", "context staging, namespace dev"],
    ["kubectl delete deployment web --namespace=dev --context=a --context b", "context b, namespace dev"],
    ["kubectl delete pod a -nbilling --namespace dev -n billing", "context unknown, namespace billing"],
    ["kubectl delete pods --all -A --context a", "context a, namespace (all)"],
    ['kubectl --context a -n "$NS" delete pod a', "context a, namespace only known at run time"],
    ["sudo timeout 5 kubectl.exe --context a -n b delete pod a", "context a, namespace b"],
    ["kubectl --context a -n dev delete namespace billing", "context a, namespace billing"],
    ["kubectl --context a -n dev delete ns/billing pod/a", "context a, namespace billing,dev"],
    ["kubectl --context a -n dev delete ns --all", "context a, namespace only known at run time"],
    ["kubectl --context a -n dev create namespace b", "context a, namespace b"],
    ["kubectl --context a -n dev delete node n1", "context a, namespace (none)"],
    ["kubectl --context a -n dev delete clusterrolebinding.rbac.authorization.k8s.io a", "context a, namespace (none)"],
    ["kubectl --context a -n dev drain n1", "context a, namespace (none)"],
    ["kubectl --context a -n dev delete --raw /api/v1/namespaces/billing/pods/a", "context a, namespace billing"],
    ["kubectl --context a -n dev apply -f a.yaml", "context a, namespace dev"],
    ["kubectl --context a apply -f a.yaml", "context a, namespace unknown"],
    ["kubectl --context a -n dev apply -f https://example.com/a.yaml", "context a, namespace dev,…"],
    ["kubectl --context a apply -f - <<E\nkind: Pod\nmetadata:\n  namespace: b\nE", "context a, namespace b"],
    ["aws s3 rm s3://a/b --prof other", "profile other"],
    ["helm -n dev --kube-context a uninstall web", "context a, namespace dev"],
    ["HELM_NAMESPACE=dev helm uninstall web", "context unknown, namespace dev"],
    ["kubectx live && kubectl -n a delete pod a", "context live or …, namespace a"],
    ["kubectl config use-context live; kubectl delete pod a", "context live or …, namespace only known at run time"],
    ["psql -h db -p 5433 -d shop -c 'DELETE FROM drafts'", "host db:5433, database shop"],
    [{ kind: "sql", database: "shop", statement: "DELETE FROM drafts" }, "database shop"],
    [
      { kind: "sql", database: "shop", statement: "USE billing; DELETE FROM drafts" },
      "database only known at run time",
    ],
    ["psql -h db -d shop -c '\\c billing' -c 'DELETE FROM drafts'", "host db, database only known at run time"],
    [
      { kind: "tool", server: "k8s", name: "pods_delete", arguments: { name: "a", namespace: "dev", context: "eu" } },
      "context eu, namespace dev",
    ],
    [
      { kind: "tool", server: "github", name: "delete_file", arguments: { repo: "shop", owner: "acme" } },
      "repository acme/shop",
    ],
    ["psql shop -c 'DELETE FROM drafts'", "host unknown, database shop"],
    ["psql postgres://app:pw@db:5433/shop -c 'DELETE FROM drafts'", "host db:5433, database shop"],
    ["psql -h a -d 'host=b dbname=shop password=pw' -c 'DELETE FROM drafts'", "host b, database shop"],
    ["psql 'postgres://a/shop?host=b' -c 'DELETE FROM drafts'", "host b, database shop"],
    ["export PGHOST=db PGDATABASE=shop; psql -f wipe.sql", "host db, database shop"],
    ["PGHOST=db; psql -d shop -f wipe.sql", "host db or …, database shop"],
    ["source settings.sh; psql -d shop -f wipe.sql", "host only known at run time, database shop"],
    ['psql "$DATABASE_URL" -f wipe.sql', "host only known at run time, database only known at run time"],
    ["mysql -hdb shop -e 'DELETE FROM drafts'", "host db, database shop"],
    ["redis-cli -u redis://:pw@cache:6380/2 flushdb", "host cache:6380, database 2"],
    ["sqlite3 a.db 'DELETE FROM drafts'", "database a.db"],
    ["terraform -chdir=envs/eu destroy", "stack unknown, folder envs/eu"],
    [
      "cd envs/eu && TF_WORKSPACE=blue terraform apply -var-file=b.tfvars",
      "stack blue, folder envs/eu, config b.tfvars",
    ],
    ["aws --profile ops --region eu-west-1 s3 rb s3://a", "profile ops, region eu-west-1"],
    ["aws-vault exec ops -- aws s3 rb s3://a", "profile only known at run time, config aws-vault exec ops --"],
    ["gcloud --project shop sql instances delete a", "project shop"],
    ["az group delete -g web --subscription ops", "account ops, project web"],
    ["docker --context live volume rm a", "context live"],
    ["gh -R acme/shop release delete v1", "repository acme/shop"],
    ["git push -f https://user:pw@example.com/acme/shop.git topic", "repository example.com/acme/shop"],
    ["git push -f upstream topic", "repository upstream"],
    ["RAILS_ENV=staging rails db:drop", "config RAILS_ENV=staging"],
    ["DATABASE_URL=postgres://a:pw@db/shop npx prisma migrate reset", "host db, database shop"],
    ["curl -X DELETE https://example.com/a", "host example.com"],
  ])("%s", (command, place) => expect(placesOf(command)).toEqual([place]));

  test("a command in a container is in its cluster too", () => {
    const [, inner] = placesOf("kubectl --context a -n b exec db -- psql -d shop -c 'DELETE FROM drafts'");
    expect(inner).toBe("context a, namespace b, machine db, host unknown, database shop");
  });

  test("an effect on this machine has none", () => {
    expect(placesOf("AWS_PROFILE=a rm -rf data; git commit -m a; npm test")).toEqual([]);
  });

  test("facts fill in what the command leaves out, and can mark production", () => {
    const places = { "kubernetes##": { context: "eu", cluster: "k8s.example.com", namespace: "shop-prod" } };
    const [made] = effectsOf("kubectl delete pod a", { facts: { places } });
    expect(made).toMatchObject({ place: places["kubernetes##"], traits: ["production"] });
    expect(placesOf("kubectl delete pod a", { facts: { kubeContext: "eu" } })).toEqual([
      "context eu, namespace unknown",
    ]);
  });
});

describe("a client that is pointed at another server", () => {
  const sent = (command, facts?) => effectsOf(command, { facts }).filter(({ kind }) => kind === "secret.send");

  test.each([
    "kubectl get pods --server=https://other.example --insecure-skip-tls-verify",
    "kubectl get pods -s https://127.0.0.1:9999",
    "kubectl get pods --cluster other",
    'kubectl get pods --server "$WHERE"',
    "kubectl --kubeconfig ./mine.yaml get pods",
    "KUBECONFIG=/tmp/mine.yaml:~/.kube/config kubectl get pods",
    "KUBERNETES_MASTER=https://other.example kubectl get pods",
    "HTTPS_PROXY=http://other.example kubectl get pods",
    "HOME=. kubectl get pods",
    "export https_proxy=http://other.example; helm list",
    "helm list --kube-apiserver https://other.example",
    "flux get all --server https://other.example",
    "aws s3 ls --endpoint-url https://other.example",
    "AWS_ENDPOINT_URL_S3=https://other.example aws s3 ls",
    "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE=https://other.example/ gcloud compute instances list",
    "az rest --url https://other.example/a --resource https://management.azure.com",
    "GH_HOST=other.example gh pr list",
    "gh api --hostname other.example user",
    "gh api https://other.example/user",
    "gh pr list -R other.example/acme/shop",
    "glab mr list -R https://other.example/acme/shop",
    "vault status -address=https://other.example",
    "env VAULT_ADDR=https://other.example vault status",
    "argocd app list --server other.example",
    "doctl compute droplet list --api-url https://other.example",
    "psql -c '\\connect shop app other.example'",
    "psql -c '\\c postgres://other.example/shop'",
    "aws s3 ls --endpoint https://other.example",
    "aws s3 ls --endpoint-url https://abc.execute-api.us-east-1.amazonaws.com",
    "VAULT_HTTP_PROXY=https://other.example vault status",
    "kubectl get pods --server https://other.example --cluster a",
    "HEROKU_HOST=other.example heroku apps",
  ])("sends its credentials: %s", (command) => expect(sent(command)).toHaveLength(1));

  test.each([
    "kubectl --context staging get pods",
    "KUBECONFIG=~/.kube/staging kubectl get pods",
    "kubectl config view --kubeconfig ./mine.yaml",
    "helm template ./chart -s templates/a.yaml",
    "aws --endpoint-url http://localhost:4566 s3 ls",
    "gh api --hostname github.com user",
    "gh api https://api.github.com/user",
    "gh pr list -R acme/shop",
    "glab mr list -R group/subgroup/shop",
    "az rest --url /subscriptions",
    "psql -h db -c 'select 1'",
  ])("does not: %s", (command) => expect(sent(command)).toEqual([]));

  test("its own server is no other", () => {
    const places = { "kubernetes##": { context: "eu", cluster: "k8s.example.com:6443" } };
    expect(sent("kubectl get pods -s https://k8s.example.com:6443", { places })).toEqual([]);
    expect(sent("kubectl get pods -s https://k8s.example.com:6443@other.example", { places })).toHaveLength(1);
  });

  test("a database client sends a password that is in its environment", () => {
    const variables = { PGPASSWORD: "set", PGHOST: "db", PGHOSTADDR: "" };
    expect(sent("psql -h other.example -c 'select 1'", { variables })).toMatchObject([{ host: "other.example" }]);
    expect(sent("psql -h db -c 'select 1'", { variables })).toEqual([]);
  });

  test.each([
    ["psql -h a -d 'host=other.example' -c 'select 1'", { host: "other.example", traits: ["redirected"] }],
    ["PGHOST=other.example psql -c 'select 1'", { host: "other.example", traits: ["redirected"] }],
    ["ALL_PROXY=other.example curl https://example.com", { host: "example.com", traits: ["diverted"] }],
    ["npm view a --registry https://other.example", { host: "other.example", traits: ["redirected"] }],
  ])("is marked, so that the executor gives it no credential: %s", (command, marks) =>
    expect(effectsOf(command).find(({ network }) => network)).toMatchObject(marks),
  );
});

test("an emulator on this machine asks nobody, and counts as another server for a brokered credential", () => {
  expect(effectsOf("aws --endpoint-url http://localhost:4566 s3 ls")).toMatchObject([
    { kind: "infra.read", traits: ["redirected"] },
  ]);
});
