import { setTimeout as sleep } from "node:timers/promises";
import type { Bus } from "./bus.ts";
import type { Bucket } from "./channel.ts";
import type { Entry, Store } from "./store.ts";

type Listener<Value> = (key: string, value: Value | undefined) => void;

/** Long enough for any older value of the key that is still on its way. */
const TOMBSTONE_MS = 60_000;

/** A small bucket kept in memory and up to date, for reads on the hot path. */
export class Mirror<Value> {
  readonly #entries = new Map<string, Entry<Value>>();
  readonly #bus: Bus;
  readonly #store: Store<Value>;
  readonly #onChange?: Listener<Value>;
  #stopWatching?: () => void;

  private constructor(bus: Bus, store: Store<Value>, onChange?: Listener<Value>) {
    this.#bus = bus;
    this.#store = store;
    this.#onChange = onChange;
  }

  /** `onChange` hears of what is there already, too. */
  static async open<Value>(bus: Bus, bucket: Bucket<Value>, onChange?: Listener<Value>): Promise<Mirror<Value>> {
    const mirror = new Mirror(bus, await bus.store(bucket), onChange);
    await mirror.#sync();
    // A watch takes many seconds to notice by itself that its server has gone.
    bus.onReconnect(() => {
      // A server that has lost data uses revisions again.
      for (const entry of mirror.#entries.values()) entry.revision = 0;
      mirror.#resync();
    });
    bus.lifetime.onClose(() => mirror.#stopWatching?.());
    return mirror;
  }

  /** One mirror for all of a service's parts, opened on first use. */
  static shared<Value>(bus: Bus, bucket: Bucket<Value>): Promise<Mirror<Value>> {
    return bus.once(bucket, () => Mirror.open(bus, bucket));
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  /** Reads past the mirror, for a change that may be only a moment old. */
  async refresh(key: string): Promise<Value | undefined> {
    this.#accept(await this.#store.entry(key));
    return this.get(key);
  }

  values(): Value[] {
    return [...this.#entries.values()].flatMap(({ value }) => (value === undefined ? [] : [value]));
  }

  #accept(entry: Entry<Value>): void {
    if (entry.revision <= (this.#entries.get(entry.key)?.revision ?? 0)) return;
    this.#entries.set(entry.key, entry);
    if (entry.value === undefined) setTimeout(() => this.#forget(entry), TOMBSTONE_MS).unref();
    this.#onChange?.(entry.key, entry.value);
  }

  #forget(tombstone: Entry<Value>): void {
    if (this.#entries.get(tombstone.key) === tombstone) this.#entries.delete(tombstone.key);
  }

  async #sync(): Promise<void> {
    const stop = await this.#store.watch(
      (entry) => this.#accept(entry),
      (err) => {
        this.#bus.log.error({ err }, "Lost track of shared state; reading it again.");
        this.#resync();
      },
    );
    this.#stopWatching?.();
    this.#stopWatching = stop;
    for (const entry of await this.#store.entries()) this.#accept(entry);
  }

  #resync(): void {
    if (this.#bus.lifetime.stopping.aborted) return;
    this.#sync().catch(async (err: unknown) => {
      this.#bus.log.warn({ err }, "Cannot read shared state yet; trying again.");
      await sleep(500);
      this.#resync();
    });
  }
}
