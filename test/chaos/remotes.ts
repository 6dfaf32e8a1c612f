import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createRelay } from "node:net";
import { startPostgres } from "../support/postgres.ts";

const PASSWORD = "for-the-chaos-test";

/** The systems that actions change: a database with a counter for each job, and an API that counts what it is sent. */
export async function startRemotes(address: string) {
  const postgres = await startPostgres(PASSWORD);
  await postgres.query("CREATE TABLE counters (id text PRIMARY KEY, n int DEFAULT 0)");
  const relay = createRelay((near) => {
    const far = connect(Number(new URL(postgres.url).port), "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  });
  const posts: { id: string; at: number }[] = [];
  const api = createServer((request, response) => {
    posts.push({ id: request.url.slice(1), at: Date.now() });
    response.end();
  });
  await Promise.all([relay, api].map((server) => once(server.listen(0, address), "listening")));
  return {
    posts,
    query: postgres.query,
    env: { SHOP: PASSWORD },
    execution: {
      databases: { shop: { url: `postgres://app@${address}:${relay.address().port}/postgres` } },
      secrets: { shop: { from_env: "SHOP", databases: ["shop"] } },
    },
    // Nothing that reads this can tell what it sends, so the gate must ask in mid-run.
    files: {
      "send.sh": `curl --silent --fail --request POST "http://${address}:${api.address().port}/$1"`,
      "send.js": `const { readFileSync } = require("fs");
        const sent = require("child_process").spawnSync("bash", ["-c", readFileSync("send.sh", "utf8"), "", process.argv[2]]);
        process.exit(sent.status);`,
    },
    stop() {
      relay.close();
      api.close().closeAllConnections();
      return postgres.stop();
    },
  };
}
export type Remotes = Awaited<ReturnType<typeof startRemotes>>;
