import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Chunks, type Environment, Keyring, type Keys } from "#bus";
import { type AuditQuestion, HoldpointError } from "#protocol";
import { Database } from "./clickhouse/database.ts";
import { embeddedFolder } from "./clickhouse/embedded.ts";
import { isMigrated, migrate } from "./clickhouse/migrations.ts";
import { answer } from "./questions/answer.ts";

interface Place {
  env: Environment;
  stateDir: string;
  keys: Keys;
}

/** Answers from the state folder while no service runs. Events that still wait in NATS are not seen. */
export async function* answerOffline({ env, stateDir, keys }: Place, name: AuditQuestion, params: unknown): Chunks {
  if (!env.HOLDPOINT_CLICKHOUSE_URL && !existsSync(join(embeddedFolder(stateDir), "metadata"))) {
    const next = "If it is on a ClickHouse server, set HOLDPOINT_CLICKHOUSE_URL.";
    throw new HoldpointError("not_found", `${stateDir} holds no audit record. ${next}`);
  }
  const database = await Database.open(env, stateDir, "reading");
  try {
    if (!(await isMigrated(database))) {
      const writing = await Database.open(env, stateDir, "writing");
      await migrate(writing).finally(() => writing.close());
    }
    yield* answer({ quick: database, bulk: database, keyring: new Keyring(keys), keys, stateDir }, name, params);
  } finally {
    await database.close();
  }
}
