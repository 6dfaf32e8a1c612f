// How long a preview takes to reach the approver, and what measuring adds to a write that nobody is asked about.
import { execFile } from "node:child_process";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startApiServer } from "../deploy/api-server.ts";
import { tool } from "../deploy/tools.ts";
import { addHttpAgent } from "../support/approvers.ts";
import { startPostgres } from "../support/postgres.ts";
import { Previews } from "../support/previews.ts";
import { writeFiles } from "../support/stack.ts";

const ROUNDS = 9;
const line = new Previews();
const kubeconfig = join(line.stack.root, "cluster/kubeconfig");
const figures = {};
let [postgres, api, trusted] = [];

const configMap = (n, level) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: `c${n}` }, data: { level } });
const twenty = (level) => Array.from({ length: 20 }, (_, n) => configMap(n, level));
const sql = (statement) => ({ kind: "sql", database: "shop", statement });

beforeAll(async () => {
  [postgres, api] = [await startPostgres("not-the-word"), await startApiServer(dirname(kubeconfig))];
  for (const [table, rows] of Object.entries({ small: 10_000, large: 1_000_000 }))
    await postgres.query(
      `CREATE TABLE ${table} (id serial PRIMARY KEY, text text); INSERT INTO ${table} (text) SELECT md5(n::text) FROM generate_series(1, ${rows}) n; ANALYZE`,
    );
  await api.call("POST", "/api/v1/namespaces", { metadata: { name: "shop" } });
  for (const object of twenty("1")) await api.call("POST", "/api/v1/namespaces/shop/configmaps", object);
  const manifest = twenty("2")
    .map((object) => `---\n${JSON.stringify(object)}\n`)
    .join("");
  writeFiles(line.stack.workspace, {
    "all.yaml": manifest,
    "chart/Chart.yaml": "apiVersion: v2\nname: all\nversion: 1.0.0\n",
    "chart/templates/all.yaml": manifest,
  });
  await line.up(
    {
      rules: [{ id: "trusted", match: { agent: "trusted", kind: "database.*" }, verdict: "allow" }],
      execution: {
        pass_env: ["KUBECONFIG"],
        databases: { shop: { url: postgres.url } },
        secrets: {
          shop: { from_env: "SHOP", databases: ["shop"] },
          cluster: { files: [kubeconfig], programs: ["kubectl", "helm"] },
        },
      },
    },
    {
      SHOP: "not-the-word",
      KUBECONFIG: kubeconfig,
      PATH: `${dirname(tool("helm"))}:${dirname(tool("kubectl"))}:${process.env.PATH}`,
    },
  );
  trusted = (await addHttpAgent(line.stack, "trusted")).token;
});
afterAll(async () => {
  console.table(figures);
  await Promise.all([line.stack.dispose(), postgres.stop(), api.stop()]);
});

async function time(name: string, work: () => Promise<() => unknown>) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    const tidy = await work();
    times.push(Math.round(performance.now() - start));
    await tidy();
  }
  const sorted = times.toSorted((a, b) => a - b);
  figures[name] = { first: times[0], median: sorted[Math.floor(ROUNDS / 2)], slowest: sorted.at(-1) };
}

test.each([
  ["update 1,000 of 10,000 rows", sql("UPDATE small SET text = 'x' WHERE id <= 1000"), 1000],
  ["update 1,000 of a million rows", sql("UPDATE large SET text = 'x' WHERE id <= 1000"), 1000],
  ["kubectl apply of 20 objects", "kubectl apply -n shop -f all.yaml", 20],
  ["kubectl delete of a namespace with 20", "kubectl delete namespace shop", 21],
  ["helm install of 20 objects", "helm install all ./chart", 20],
])("%s", (name, action, items) =>
  time(name, async () => {
    const { id, impact } = await line.previewed(action);
    expect(impact.created + impact.changed + impact.deleted).toBe(items);
    return () => line.as("agent", "POST", `/v1/proposals/${id}/cancel`, {});
  }),
);

test.each(["small", "large"])("an allowed insert into the %s table", (table) =>
  time(`allowed insert, ${table} table`, async () => {
    expect((await line.propose(sql(`INSERT INTO ${table} (text) VALUES ('y')`), {}, trusted)).state).toBe("succeeded");
    return () => {};
  }),
);

test("kubectl's own dry run of the same 20 objects", () =>
  time("kubectl alone, with --dry-run=server", async () => {
    const args = ["apply", "-n", "shop", "-f", line.stack.path("all.yaml"), "--dry-run=server"];
    const { stdout } = await promisify(execFile)(tool("kubectl"), args, {
      env: { KUBECONFIG: kubeconfig, HOME: line.stack.root },
    });
    expect(stdout.match(/configured/g)).toHaveLength(20);
    return () => {};
  }));
