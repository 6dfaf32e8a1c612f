import { JetStreamApiCodes, JetStreamApiError, type JetStreamManager, type PushConsumer } from "@nats-io/jetstream";
import type { KV, KvEntry } from "@nats-io/kv";
import type { QueuedIterator } from "@nats-io/transport-node";
import { type Bucket, bucketName, streamOf } from "./channel.ts";
import { decode, encode } from "./envelope.ts";

export interface Entry<Value> {
  key: string;
  /** Absent where the key was never written, or was deleted. */
  value?: Value;
  revision: number;
  writtenAt?: Date;
}

const CONFLICTS: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

function unlessConflict(error: unknown): undefined {
  if (error instanceof JetStreamApiError && CONFLICTS.includes(error.code)) return undefined;
  throw error;
}

/**
 * The library only stops listening, and the server would keep the consumer for five more minutes. It still does where
 * this fails, as during an outage.
 */
function end(entries: QueuedIterator<KvEntry>): void {
  entries.stop();
  (entries as unknown as { _data: PushConsumer })._data.delete().catch(() => {});
}

/** Typed access to one bucket. Reads go to the stream's leader, so they are never stale. */
export class Store<Value> {
  readonly #bucket: Bucket<Value>;
  readonly #kv: KV;
  readonly #manager: JetStreamManager;
  readonly #prefix: string;

  constructor(bucket: Bucket<Value>, kv: KV, manager: JetStreamManager) {
    this.#bucket = bucket;
    this.#kv = kv;
    this.#manager = manager;
    this.#prefix = `$KV.${bucketName(bucket)}.`;
  }

  async entry(key: string): Promise<Entry<Value>> {
    const found = await this.#kv.get(key);
    return found ? this.#toEntry(found) : { key, revision: 0 };
  }

  async get(key: string): Promise<Value | undefined> {
    return (await this.entry(key)).value;
  }

  async put(key: string, value: Value): Promise<void> {
    await this.#kv.put(key, encode(this.#bucket, value));
  }

  /** Writes only if the key is still at `revision` (0: never written). Returns the new revision, if it wrote. */
  swap(key: string, value: Value, revision: number): Promise<number | undefined> {
    return this.#kv.put(key, encode(this.#bucket, value), { previousSeq: revision }).catch(unlessConflict);
  }

  /** Applies `change` atomically, calling it again after a race. It returns undefined to leave the value alone. */
  async update(key: string, change: (value: Value | undefined) => Value | undefined): Promise<Value | undefined> {
    for (;;) {
      const { value, revision } = await this.entry(key);
      const changed = change(value);
      if (changed === undefined) return value;
      if (await this.swap(key, changed, revision)) return changed;
    }
  }

  delete(key: string): Promise<void> {
    return this.#kv.delete(key);
  }

  /** Deletes a key if it is still at `revision`. */
  async deleteAt(key: string, revision: number): Promise<void> {
    await this.#kv.delete(key, { previousSeq: revision }).catch(unlessConflict);
  }

  /** Takes a tombstone out of a `purged` bucket. A later write of its key stays. */
  async purge({ key, revision }: Entry<Value>): Promise<void> {
    await this.#manager.streams.purge(streamOf(this.#bucket), { filter: this.#prefix + key, seq: revision + 1 });
  }

  /** The keys that match a subject filter, deleted ones included. No value is read. */
  async keys(filter: string): Promise<string[]> {
    const { state } = await this.#manager.streams.info(streamOf(this.#bucket), {
      subjects_filter: this.#prefix + filter,
    });
    return Object.keys(state.subjects ?? {}).map((subject) => subject.slice(this.#prefix.length));
  }

  /** The revision of the latest change to any key. */
  async lastRevision(): Promise<number> {
    return (await this.#manager.streams.info(streamOf(this.#bucket))).state.last_seq;
  }

  /** The entries that match a subject filter, deleted ones included, oldest change first. */
  async entries(filter = ">"): Promise<Entry<Value>[]> {
    const entries = new Map<string, Entry<Value>>();
    let last = await this.lastRevision();
    const history = await this.#kv.history({ key: filter });
    try {
      for await (const entry of history) {
        entries.set(entry.key, this.#toEntry(entry));
        // The server's count of what is left can be too high while keys change, and the list would then not end for seconds.
        if (entry.revision < last || entry.delta === 0) continue;
        last = await this.lastRevision();
        if (entry.revision >= last) break;
      }
    } finally {
      end(history);
    }
    return [...entries.values()];
  }

  async values(filter?: string): Promise<Value[]> {
    return (await this.entries(filter)).flatMap(({ value }) => (value === undefined ? [] : [value]));
  }

  /** Reports changes from now on, until the returned function is called. */
  async watch(onChange: (entry: Entry<Value>) => void, onError: (error: unknown) => void): Promise<() => void> {
    const changes = await this.#kv.watch({ include: "updates" });
    const follow = async (): Promise<void> => {
      for await (const change of changes) onChange(this.#toEntry(change));
    };
    follow().catch(onError);
    return () => end(changes);
  }

  #toEntry(entry: KvEntry): Entry<Value> {
    const value = entry.operation === "PUT" ? decode<Value>(this.#bucket, entry).body : undefined;
    return { key: entry.key, value, revision: entry.revision, writtenAt: entry.created };
  }
}
