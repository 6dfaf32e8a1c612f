import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const NOBODY = 65534;
const folders = [
  ...(process.env.PATH ?? "").split(":"),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
];
const bin = folders.find((folder) => existsSync(join(folder, "initdb")));

/** Tests that need PostgreSQL are skipped without it, except in CI, where they fail. */
export const withoutPostgres = !bin && process.env.CI !== "true";
if (withoutPostgres) console.warn("PostgreSQL's initdb was not found, so the SQL tests are skipped.");

/** A real server on a scratch folder and loopback. Its user `app` has the given password. */
export async function startPostgres(password: string) {
  if (!bin) throw new Error("Install PostgreSQL's server programs.");
  const root = mkdtempSync(join(tmpdir(), "holdpoint-postgres-"));
  chmodSync(root, 0o777);
  writeFileSync(join(root, "password"), password, { mode: 0o644 });
  // PostgreSQL refuses to run as root.
  const options = { cwd: root, stdio: "ignore", ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) } as const;
  execFileSync(
    join(bin, "initdb"),
    ["-D", "data", "-U", "app", "-A", "password", "--pwfile=password", "-N", "--no-locale"],
    options,
  );
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const server = spawn(join(bin, "postgres"), ["-D", "data", "-p", port, "-h", "127.0.0.1", "-k", "", "-F"], options);
  const exited = once(server, "exit");

  const query = async (text: string) => {
    const client = new pg.Client({ host: "127.0.0.1", port, user: "app", password, database: "postgres" });
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  };
  while (!(await query("SELECT 1").catch(() => false))) {
    if (server.exitCode !== null) throw new Error("PostgreSQL did not start.");
    await sleep(50);
  }
  const stop = async () => {
    server.kill("SIGQUIT");
    await exited;
    rmSync(root, { recursive: true });
  };
  return { url: `postgres://app@127.0.0.1:${port}/postgres`, query, stop };
}
