import AsyncLock from "async-lock";
import type { ProposalRecord } from "#lifecycle";
import type { ProposalRef } from "#protocol";
import type { Bus } from "./bus.ts";
import { bucketName, streamOf } from "./channel.ts";
import { pendingBucket, proposalsBucket } from "./channels/line.ts";
import { isPassing } from "./outage.ts";
import type { Store } from "./store.ts";
import { type ReleasedRecord, recordOf } from "./stored-record.ts";
import type { Vault } from "./vault.ts";

/** Beyond this many changes, reading the index whole is quicker. */
const MOST_CHANGES = 500;
const READS_AT_ONCE = 50;

/**
 * The records of pending proposals. Every step of one rewrites its entry in the index, so only the records behind new
 * entries are read again. Unlike a mirror, it shows a request at once: it asks for the index's end each time.
 */
export class PendingRecords {
  readonly #bus: Bus;
  readonly #index: Store<ProposalRef>;
  readonly #records: Store<ReleasedRecord>;
  readonly #known = new Map<string, ProposalRecord>();
  #seen?: number;
  readonly #lock = new AsyncLock({ maxPending: Infinity });
  readonly #vault: Vault;

  private constructor(bus: Bus, vault: Vault, index: Store<ProposalRef>, records: Store<ReleasedRecord>) {
    this.#bus = bus;
    this.#vault = vault;
    this.#index = index;
    this.#records = records;
  }

  static shared(bus: Bus, vault: Vault): Promise<PendingRecords> {
    return bus.once(
      PendingRecords,
      async () => new PendingRecords(bus, vault, await bus.store(pendingBucket), await bus.store(proposalsBucket)),
    );
  }

  /** Oldest first. */
  async list(): Promise<ProposalRecord[]> {
    await this.#lock.acquire("list", () => this.#catchUp());
    return [...this.#known.values()].sort(
      (first, second) => Date.parse(first.createdAt) - Date.parse(second.createdAt),
    );
  }

  async #catchUp(): Promise<void> {
    const end = (await this.#bus.manager.streams.info(streamOf(pendingBucket))).state.last_seq;
    const keys = await this.#keysChangedUpTo(end);
    for (let start = 0; start < keys.length; start += READS_AT_ONCE) {
      await Promise.all(keys.slice(start, start + READS_AT_ONCE).map((key) => this.#read(key)));
    }
    this.#seen = end;
  }

  async #keysChangedUpTo(end: number): Promise<string[]> {
    const seen = this.#seen;
    if (seen === undefined || seen > end || end - seen > MOST_CHANGES) {
      const present = (await this.#index.entries()).filter(({ value }) => value).map(({ key }) => key);
      return [...new Set([...this.#known.keys(), ...present])];
    }
    const { streams } = this.#bus.manager;
    const changes = await Promise.all(
      Array.from({ length: end - seen }, (_, n) => streams.getMessage(streamOf(pendingBucket), { seq: seen + n + 1 })),
    );
    // A change that is missing was overwritten by a later one to the same key, which this list or the next reads.
    const prefix = `$KV.${bucketName(pendingBucket)}.`;
    return [...new Set(changes.flatMap((change) => change?.subject.slice(prefix.length) ?? []))];
  }

  async #read(key: string): Promise<void> {
    const record = await this.#records.get(key).catch((err: unknown) => {
      if (isPassing(err)) throw err;
      this.#bus.log.error({ err, key }, "A pending proposal's record cannot be read, and is left out.");
    });
    if (record?.state === "pending") this.#known.set(key, await recordOf(this.#vault, record));
    else this.#known.delete(key);
  }
}
