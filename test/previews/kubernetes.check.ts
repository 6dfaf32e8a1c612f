import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startApiServer } from "../deploy/api-server.ts";
import { lacks, tool } from "../deploy/tools.ts";
import { Previews } from "../support/previews.ts";
import { launch } from "../support/processes.ts";
import { PATIENTLY, writeFiles } from "../support/stack.ts";

const line = new Previews();
const { root, workspace } = line.stack;
const [cluster, kubeconfig] = [join(root, "cluster"), join(root, "cluster/kubeconfig")];
let api: Awaited<ReturnType<typeof startApiServer>>;
let controllers: ReturnType<typeof launch>;

const outside = (program, command: string, input?: string) =>
  execFileSync(tool(program), command.split(" "), {
    env: { PATH: process.env.PATH, KUBECONFIG: kubeconfig, HOME: cluster },
    cwd: workspace,
    encoding: "utf8",
    input,
    stdio: "pipe",
  });
const kubectl = (command: string, input?: string) => outside("kubectl", command, input);
const KINDS = "deployments,configmaps,secrets,services,persistentvolumeclaims,jobs";
/** What was asked of the cluster in a namespace, and with `exactly` each object's identity and generation too. */
function contents(namespace: string, exactly = false) {
  return JSON.parse(kubectl(`get ${KINDS} -n ${namespace} -o json`)).items.map(({ kind, metadata, spec, data }) => ({
    ...{ kind, name: metadata.name, data, replicas: spec?.replicas, pod: spec?.template?.spec, ports: spec?.ports },
    ...(exactly && { uid: metadata.uid, generation: metadata.generation }),
  }));
}
const listed = ({ remote }) => remote.map(({ change, path }) => `${change} ${path}`);
const gone = (what: string) => expect.poll(() => kubectl(`get ${what} --ignore-not-found -o name`), PATIENTLY).toBe("");

const deployment = (name, image = "api:1") =>
  `{apiVersion: apps/v1, kind: Deployment, metadata: {name: ${name}}, spec: {replicas: 2, selector: {matchLabels: {app: ${name}}}, template: {metadata: {labels: {app: ${name}}}, spec: {containers: [{name: main, image: "${image}"}]}}}}`;
const configMap = (name, value) =>
  `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}, data: {level: "${value}"}}`;
const secret = (value) => `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {dsn: ${value}}}`;
const SERVICE =
  "{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}, ports: [{port: 80}]}}";
const CLAIM =
  "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
const manifest = (...objects: string[]) => objects.map((object) => `---\n${object}\n`).join("");

function namespaceWith(name: string, ...objects: string[]) {
  kubectl(`create namespace ${name}`);
  kubectl(`apply -n ${name} -f -`, manifest(...objects));
}

describe.skipIf(lacks("kube-apiserver", "etcd", "helm", "kubectl"))("previews on Kubernetes", () => {
  beforeAll(async () => {
    api = await startApiServer(cluster);
    const manager = join(dirname(tool("kube-apiserver")), "kube-controller-manager");
    const some = "namespace,garbagecollector,deployment,replicaset,pvc-protection";
    controllers = launch([
      manager,
      `--kubeconfig=${kubeconfig}`,
      `--controllers=${some}`,
      "--leader-elect=false",
      "--secure-port=0",
    ]);
    const PATH = [dirname(tool("helm")), dirname(tool("kubectl")), process.env.PATH].join(":");
    await line.up(
      {
        agents: { cli: { limits: { budgets: [{ kind: "infra.delete", max: 60, per: "1 hour" }] } } },
        execution: {
          pass_env: ["KUBECONFIG"],
          secrets: { cluster: { files: [kubeconfig], programs: ["kubectl", "helm"] } },
        },
      },
      { PATH, KUBECONFIG: kubeconfig },
    );
  });
  afterAll(() => Promise.all([line.stack.dispose(), controllers.stop("SIGKILL"), api.stop()]));

  test("an apply shows each object's diff with secrets masked, changes nothing until approved, and is undone", async () => {
    namespaceWith("shop", deployment("api"), secret("first-dsn-value"), configMap("same", 1));
    writeFiles(workspace, {
      "shop.yaml": manifest(deployment("api", "api:2"), secret("second-dsn-value"), configMap("same", 1), SERVICE),
    });
    const [before, exactly] = [contents("shop"), contents("shop", true)];
    const shown = await line.previewed("kubectl apply -n shop -f shop.yaml");
    expect(shown.impact.summary).toBe("Changes 2 objects and creates 1 object in shop on test");
    expect(listed(shown)).toEqual([
      "changed Deployment shop/api",
      "changed Secret shop/db",
      "created Service shop/api",
    ]);
    expect(shown.remote[0].diff).toMatch(/^-.* image: api:1\n\+.* image: api:2$/m);
    expect(JSON.stringify(shown)).not.toMatch(/dsn-value|c2Vjb25k|Zmlyc3Q/);
    expect(contents("shop", true)).toEqual(exactly);

    expect((await line.approve(shown.id)).result.stdout).toContain("deployment.apps/api configured");
    expect(kubectl("diff -n shop -f shop.yaml")).toBe("");
    expect(await line.undo(shown.id)).toEqual({ undone: [{ id: shown.id, impact: shown.impact.summary }] });
    expect(contents("shop")).toEqual(before);
  });

  test("a specification that moves asks again, a status that moves does not, and undo leaves later edits", async () => {
    namespaceWith("moving", deployment("api"));
    const { id } = await line.previewed("kubectl scale -n moving deployment/api --replicas=0");
    kubectl("scale -n moving deployment/api --replicas=5");
    const again = await line.approve(id);
    expect([again.state, again.revised.why, contents("moving")[0].replicas]).toEqual([
      "pending",
      expect.stringContaining("Deployment moving/api"),
      5,
    ]);
    expect((await line.changes(id)).remote[0].diff).toMatch(/^- +replicas: 5\n\+ +replicas: 0$/m);
    kubectl("delete -n moving pods --all --wait=false");
    expect([(await line.approve(id)).state, contents("moving")[0].replicas]).toEqual(["succeeded", 0]);
    kubectl("set image -n moving deployment/api main=api:9");
    expect((await line.undo(id)).refused.why).toContain("Deployment moving/api: changed since");
  });

  test("deleting a namespace shows all that goes with it, and undo says what stays lost", async () => {
    namespaceWith("payments", deployment("api"), SERVICE, secret("dsn"), CLAIM);
    await expect.poll(() => kubectl("get pods -n payments -o name").split("\n").length, PATIENTLY).toBe(3);
    const [before, exactly] = [contents("payments"), contents("payments", true)];
    const shown = await line.previewed("kubectl delete namespace payments");
    expect(shown.impact.summary).toBe(
      "Deletes 8 objects in payments on test, 1 of them a volume claim. Cannot be fully undone",
    );
    expect([contents("payments", true), kubectl("get namespace payments -o jsonpath={.status.phase}")]).toEqual([
      exactly,
      "Active",
    ]);
    kubectl("apply -n payments -f -", manifest(configMap("late", 1)));
    expect((await line.approve(shown.id)).revised.why).toContain("ConfigMap payments/late (new)");
    kubectl("delete -n payments configmap late");
    await line.approve(shown.id);
    expect((await line.approve(shown.id)).state).toBe("succeeded");
    await gone("namespace payments");
    expect((await line.stack.cli("undo", shown.id)).stdout).toMatch(
      /^Partly undone .*payments\/data: its volume's data cannot come back/,
    );
    expect(contents("payments")).toEqual(before);
  });

  test("deleting a deployment shows what it owns, and a budget counts objects", async () => {
    namespaceWith("owned", deployment("api"));
    await expect.poll(() => kubectl("get pods -n owned -o name").split("\n").length, PATIENTLY).toBe(3);
    const shown = await line.apply("kubectl delete -n owned deployment api");
    expect(shown.remote.map(({ path }) => path.split(" ")[0]).sort()).toEqual([
      "Deployment",
      "Pod",
      "Pod",
      "ReplicaSet",
    ]);
    expect((await line.undo(shown.id)).undone).toHaveLength(1);
    namespaceWith("many", ...Array.from({ length: 70 }, (_, n) => configMap(`c${n}`, n)));
    expect(await line.propose("kubectl delete namespace many")).toMatchObject({
      state: "blocked",
      reasons: [{ rule: "limits.budgets" }],
    });
  });

  test.each([
    "kubectl create -n usual configmap made --from-literal=a=b",
    "kubectl create -n usual deployment made --image=api:1",
    "kubectl rollout restart -n usual deployment/api",
    "kubectl set env -n usual deployment/api LEVEL=debug",
    `kubectl patch -n usual configmap c --type=json -p '[{"op":"replace","path":"/data/level","value":"9"}]'`,
    "kubectl label -n usual configmap c tier=gold && kubectl get -n usual configmap c",
    "kubectl apply --server-side --force-conflicts -n usual -f c.yaml",
    "kubectl replace --force -n usual -f c.yaml",
    "cat c.yaml | kubectl replace -n usual -f -",
    "kubectl delete -n usual configmaps --all",
    "kubectl delete -n usual job none --ignore-not-found && kubectl apply -n usual -f c.yaml",
    `kubectl patch -n usual configmap c -p '{"metadata":{"finalizers":["example.com/hold"]}}'`,
    "kubectl create namespace fresh && kubectl apply -n fresh -f c.yaml",
  ])("%s", async (command) => {
    if (!kubectl("get namespace usual --ignore-not-found"))
      namespaceWith("usual", deployment("api"), configMap("c", 1));
    writeFiles(workspace, { "c.yaml": manifest(configMap("c", 2)) });
    const all = (exactly?: boolean) => [
      contents("usual", exactly),
      contents("fresh", exactly),
      kubectl("get -n usual configmap c -o jsonpath={.metadata.labels}{.metadata.finalizers} --ignore-not-found"),
      kubectl("get -n usual deployment api -o jsonpath={.spec.template.metadata}"),
    ];
    const [before, exactly] = [all(), all(true)];
    const { id, remote } = await line.previewed(command);
    expect([remote.length > 0, all(true)]).toEqual([true, exactly]);
    expect(await line.approve(id)).toMatchObject({ state: "succeeded" });
    expect(all()).not.toEqual(before);
    expect(await line.undo(id)).toMatchObject({ undone: [{ id }] });
    await gone("namespace fresh");
    expect(all()).toEqual(before);
  });

  test("helm's install, upgrade and uninstall are previewed, and each undo leaves helm's own history right", async () => {
    const chart = {
      "web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
      "web/values.yaml": "level: 1\n",
      "web/templates/all.yaml": manifest(
        configMap("web", "{{ .Values.level }}"),
        secret('"{{ randAlphaNum 12 }}"'),
        SERVICE,
      ),
    };
    writeFiles(workspace, chart);
    const history = () =>
      JSON.parse(outside("helm", "history web -n site -o json")).map(({ revision, status }) => `${revision} ${status}`);
    const install = await line.previewed("helm upgrade --install web ./web -n site --create-namespace --wait");
    expect([install.impact.summary, kubectl("get namespace site --ignore-not-found")]).toEqual([
      "Creates 4 objects in site on test",
      "",
    ]);
    expect((await line.approve(install.id)).result.stdout).toContain("STATUS: deployed");
    const [before, exactly] = [contents("site"), contents("site", true)];

    const upgrade = await line.previewed("helm upgrade web ./web -n site --set level=2");
    expect([listed(upgrade).sort(), contents("site", true)]).toEqual([
      ["changed ConfigMap site/web", "changed Secret site/db"],
      exactly,
    ]);
    expect([(await line.approve(upgrade.id)).state, history()]).toEqual(["succeeded", ["1 superseded", "2 deployed"]]);
    expect([(await line.undo(upgrade.id)).undone.length, contents("site"), history()]).toEqual([
      1,
      before,
      ["1 deployed"],
    ]);

    const uninstall = await line.apply("helm uninstall web -n site");
    expect([uninstall.impact.summary, contents("site")]).toEqual(["Deletes 3 objects in site on test", []]);
    expect([(await line.undo(uninstall.id)).undone.length, contents("site"), history()]).toEqual([
      1,
      before,
      ["1 deployed"],
    ]);
  });

  test("a client that waits for its rollout or a hook is previewed, and what has no dry run says so", async () => {
    namespaceWith("waits", configMap("c", 1));
    const hook = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: m, image: m}]}}}}`;
    writeFiles(workspace, {
      "d.yaml": manifest(deployment("api")),
      "app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
      "app/templates/all.yaml": manifest(deployment("app"), hook),
    });
    const exactly = contents("waits", true);
    expect(
      listed(
        await line.previewed("kubectl apply -n waits -f d.yaml && kubectl rollout status -n waits deployment/api"),
      ),
    ).toEqual(["created Deployment waits/api"]);
    expect(listed(await line.previewed("helm install app ./app -n waits --wait"))).toEqual([
      "created Job waits/migrate",
      "created Deployment waits/app",
    ]);
    for (const [command, why] of [
      ["kubectl create --raw /api/v1/namespaces/waits/pods/x/eviction -f d.yaml", "has no dry run"],
      ["kubectl delete -n waits configmap missing", "not found"],
    ])
      expect(await line.propose(command)).toMatchObject({
        state: "pending",
        execution: { unmeasured: expect.stringContaining(why) },
      });
    expect(contents("waits", true)).toEqual(exactly);
  });

  test("a chart with a hook is installed into a namespace that exists, and one with random values runs on a second approval", async () => {
    namespaceWith("hooks", configMap("c", 1));
    const hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}";
    writeFiles(workspace, {
      "hooked/Chart.yaml": "apiVersion: v2\nname: hooked\nversion: 1.0.0\n",
      "hooked/templates/all.yaml": manifest(
        hook,
        configMap("own", "{{ if .Values.random }}{{ randAlpha 8 }}{{ end }}"),
      ),
    });
    await line.apply("helm install hooked ./hooked -n hooks --create-namespace");
    const { id } = await line.previewed("helm upgrade hooked ./hooked -n hooks --set random=true");
    expect((await line.approve(id)).execution.unmeasured).toContain("something different each time");
    expect((await line.approve(id)).state).toBe("succeeded");
  });

  test("an undo that would delete a volume claim waits for a second order, and a deleted job is not claimed back", async () => {
    const job =
      "{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: m, image: m}]}}}}";
    namespaceWith("claims", job);
    writeFiles(workspace, { "claim.yaml": manifest(CLAIM) });
    const { id } = await line.apply("kubectl apply -n claims -f claim.yaml");
    expect(await line.stack.cli("undo", id)).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("1 of them a volume claim"),
    });
    expect([contents("claims").length, (await line.undo(id)).undone.length]).toEqual([2, 1]);
    const deleted = await line.apply("kubectl delete -n claims job once");
    expect((await line.undo(deleted.id)).refused.why).toContain("stands");
  });

  test("an object that moves in mid-apply is left alone, and a killed executor's changes can be undone", async () => {
    namespaceWith("cut", configMap("a", 1), configMap("b", 1));
    const command = (value) =>
      `kubectl patch -n cut configmap a -p '{"data":{"level":"${value}"}}' && sleep 3 && kubectl patch -n cut configmap b -p '{"data":{"level":"${value}"}}'`;
    const levels = () => contents("cut").map(({ data }) => data.level);
    const first = await line.previewed(command(2));
    await line.vote(first.id);
    await expect.poll(levels, PATIENTLY).toEqual(["2", "1"]);
    kubectl("apply -n cut -f -", manifest(configMap("b", 7)));
    expect([(await line.outcome(first.id)).result.notes.join(), levels()]).toEqual([
      expect.stringContaining("has changed since its preview"),
      ["2", "7"],
    ]);
    expect([(await line.undo(first.id)).undone.length, levels()]).toEqual([1, ["1", "7"]]);

    const second = await line.previewed(command(3));
    await line.vote(second.id);
    await expect.poll(levels, PATIENTLY).toEqual(["3", "7"]);
    await line.executor.stop("SIGKILL");
    await line.restartExecutor();
    expect([(await line.outcome(second.id)).state, levels()]).toEqual(["unknown", ["3", "7"]]);
    expect([(await line.undo(second.id)).undone.length, levels()]).toEqual([1, ["1", "7"]]);
  });
});
