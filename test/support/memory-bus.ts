import { pino } from "pino";

/**
 * Stands in for NATS, so that the policy service's own code can meet thousands of failures in seconds. Every call
 * yields to others at random. While `failureRate` is above 0, a write may fail before or after it takes effect.
 */
export class MemoryNats {
  failureRate = 0;
  refusedBucket?: string;
  /** Stored messages that nobody has acknowledged. */
  readonly messages = [];
  /** By id, as the audit trail keeps them. */
  readonly events = new Map();
  /** Every value that a bucket was given, in order. */
  readonly history = [];
  readonly #buckets = new Map();
  readonly #sent = new Set();
  readonly random: () => number;

  constructor(random: () => number) {
    this.random = random;
  }

  values(name: string) {
    return [...this.#bucket(name).entries.values()].flatMap(({ value }) => (value === undefined ? [] : [value]));
  }

  /** What JetStream does after two minutes. */
  forgetMessageIds() {
    this.#sent.clear();
  }

  #bucket(name: string) {
    if (!this.#buckets.has(name)) this.#buckets.set(name, { entries: new Map(), watchers: [] });
    return this.#buckets.get(name);
  }

  async #yield() {
    for (let turns = this.random() * 12; turns > 0; turns--) await undefined;
  }

  async #write(effect) {
    await this.#yield();
    if (this.random() < this.failureRate) throw new Error("The write was refused.");
    const result = effect();
    await this.#yield();
    if (this.random() < this.failureRate / 2) throw new Error("The write's answer was lost.");
    return result;
  }

  store({ name }) {
    const { entries, watchers } = this.#bucket(name);
    const set = (key, value) => {
      if (name === this.refusedBucket) throw new Error("The write was refused.");
      const entry = {
        key,
        value: value === undefined ? value : JSON.parse(JSON.stringify(value)),
        revision: this.history.length + 1,
      };
      this.history.push({ bucket: name, ...entry });
      entries.set(key, entry);
      for (const watcher of watchers) watcher(entry);
      return entry.revision;
    };
    const read = async (look) => {
      await this.#yield();
      const found = look();
      await this.#yield();
      return found;
    };
    const store = {
      entry: (key) => read(() => entries.get(key) ?? { key, revision: 0 }),
      get: async (key) => (await store.entry(key)).value,
      entries: () => read(() => [...entries.values()]),
      values: () => read(() => this.values(name)),
      put: (key, value) => this.#write(() => set(key, value)),
      delete: (key) => this.#write(() => set(key, undefined)),
      swap: (key, value, revision) =>
        this.#write(() => ((entries.get(key)?.revision ?? 0) === revision ? set(key, value) : undefined)),
      async update(key, change) {
        for (;;) {
          const { value, revision } = await store.entry(key);
          const changed = change(value);
          if (changed === undefined) return value;
          if (await store.swap(key, changed, revision)) return changed;
        }
      },
      watch: async (watcher) => watchers.push(watcher) && (() => {}),
    };
    return store;
  }

  enqueue(message) {
    if (!this.#sent.has(message.id)) this.messages.push(JSON.parse(JSON.stringify(message)));
    this.#sent.add(message.id);
  }

  /** One replica's `Bus`. */
  connect() {
    return {
      store: async (bucket) => this.store(bucket),
      send: (message) => this.#write(() => this.enqueue(message)),
      record: (...events) =>
        this.#write(() => events.map((event) => this.events.has(event.id) || this.events.set(event.id, event))),
      call: async () => ({}),
      answer() {},
      subscribe() {},
      onReconnect() {},
      connection: { publish() {} },
      lifetime: { track: (task) => task.catch(() => {}), onClose() {} },
      log: pino({ level: "silent" }),
      maxPayload: 2 ** 20,
    };
  }
}
