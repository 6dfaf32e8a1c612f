import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ClickHouseClientConfigOptions } from "@clickhouse/client";
import type { ChdbExtension } from "chdb/connection";
import { HoldpointError, messageOf } from "#protocol";

type Connection = ClickHouseClientConfigOptions["connection"];
export type Engine = ChdbExtension;

export const embeddedFolder = (stateDir: string): string => join(stateDir, "clickhouse");

/**
 * The engine's one user gets the audit database and no source: no file, URL, bucket or other server.
 * It merges more parts at a time than a server would, so that a row is written again less often, and a column at a
 * time, which takes half the memory.
 * It caches no query conditions: most name a new stretch of the chain, so that cache would only grow.
 */
const configAt = (path: string): string => `<clickhouse>
  <users_config>${path.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</users_config>
  <mark_cache_size>67108864</mark_cache_size>
  <merge_tree>
    <merge_selector_base>10</merge_selector_base>
    <vertical_merge_algorithm_min_rows_to_activate>1</vertical_merge_algorithm_min_rows_to_activate>
    <auto_statistics_types/>
  </merge_tree>
  <profiles><default><use_query_condition_cache>0</use_query_condition_cache></default></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>::/0</ip></networks><profile>default</profile><quota>default</quota>
    <grants>
      <query>GRANT SHOW, SELECT, INSERT, ALTER, CREATE, DROP, OPTIMIZE ON holdpoint.*</query>
      <query>GRANT TABLE ENGINE ON MergeTree</query>
    </grants>
  </default></users>
</clickhouse>
`;

/** Opens one more connection to the engine in the state folder. The engine stops when its last one closes. */
export async function connectEmbedded(stateDir: string): Promise<{ connection: Connection; engine: Engine }> {
  // Its allocator reads this as it loads. By itself it keeps freed memory for five seconds, which is several batches.
  process.env.JE_MALLOC_CONF ??= "dirty_decay_ms:500";
  const [{ Session }, { createChdbConnection }] = await Promise.all([import("chdb"), import("chdb/connection")]);
  const path = embeddedFolder(stateDir);
  const config = join(path, "config.xml");
  await mkdir(path, { recursive: true, mode: 0o700 });
  await writeFile(config, configAt(config));
  try {
    // Only a Session takes a configuration. Without one, the engine would read config.xml from the working folder.
    const starter = new Session(path, { connectionArgs: [`--config-file=${config}`] });
    const connection = createChdbConnection({ path });
    starter.close();
    // chdb types its connection against its own copy of the client's types.
    return { connection: connection as Connection, engine: connection.chdb };
  } catch (error) {
    const next =
      "One process at a time can have it: stop the other, or set HOLDPOINT_CLICKHOUSE_URL to share a server. " +
      "If its files are damaged, move that folder away: the record then goes on without its earlier events.";
    throw new HoldpointError(
      "unavailable",
      `Cannot open the embedded ClickHouse in ${path}: ${messageOf(error)}. ${next}`,
    );
  }
}
