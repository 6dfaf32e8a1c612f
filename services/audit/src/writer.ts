import { gunzipSync, gzipSync } from "node:zlib";
import type { ClickHouseClient } from "@clickhouse/client";
import { type ChainHead, type Checkpoint, checkpointStatement, type Keyring, type Store } from "#bus";
import { type AuditEvent, HoldpointError } from "#protocol";
import { GENESIS, link, type Row } from "./chain.ts";
import { DATABASE, select } from "./clickhouse.ts";

const HEAD = "head";

/**
 * Appends to the chain, from any number of replicas. A batch first wins its place in NATS KV and only then goes to
 * ClickHouse. Whoever finds a batch that has not arrived inserts it, and its token makes a second insert do nothing.
 */
export class ChainWriter {
  readonly #client: ClickHouseClient;
  readonly #heads: Store<ChainHead>;
  readonly #keyring: Keyring;

  constructor(client: ClickHouseClient, heads: Store<ChainHead>, keyring: Keyring) {
    this.#client = client;
    this.#heads = heads;
    this.#keyring = keyring;
  }

  /** Resolves once each of the events is in ClickHouse, exactly once. */
  async append(events: AuditEvent[]): Promise<void> {
    for (;;) {
      const { checkpoint, revision } = await this.settle();
      const rows = link(checkpoint, await this.#unseen(events));
      const last = rows.at(-1);
      if (!last) return;
      const head = { checkpoint: this.#keyring.sign(checkpointStatement, { seq: last.seq, hash: last.hash }) };
      const unsettled = gzipSync(JSON.stringify(rows), { level: 1 }).toString("base64");
      const won = await this.#heads.swap(HEAD, { ...head, unsettled }, revision);
      if (!won) continue;
      await this.#insert(rows);
      await this.#heads.swap(HEAD, head, won);
      return;
    }
  }

  /** The signed end of the chain, once everything up to it is in ClickHouse. */
  async settle(): Promise<{ checkpoint: Checkpoint; revision: number }> {
    const { value: head, revision } = await this.#heads.entry(HEAD);
    if (!head) return { checkpoint: GENESIS, revision };
    const checkpoint = this.#keyring.verify(checkpointStatement, head.checkpoint);
    if (!checkpoint) throw new HoldpointError("conflict", "The audit checkpoint's signature is not valid.");
    if (head.unsettled) await this.#insert(JSON.parse(gunzipSync(Buffer.from(head.unsettled, "base64")).toString()));
    return { checkpoint, revision };
  }

  async #unseen(events: AuditEvent[]): Promise<AuditEvent[]> {
    const byId = new Map(events.map((event) => [event.id, event]));
    const query = `SELECT id FROM ${DATABASE}.chain WHERE id IN {ids:Array(String)}`;
    for (const { id } of await select<{ id: string }>(this.#client, query, { ids: [...byId.keys()] })) byId.delete(id);
    return [...byId.values()];
  }

  async #insert(rows: Row[]): Promise<void> {
    await this.#client.insert({
      table: `${DATABASE}.chain`,
      values: rows,
      format: "JSONEachRow",
      clickhouse_settings: { insert_deduplication_token: rows.at(-1)?.hash, async_insert: 0 },
    });
  }
}
