import { randomUUID } from "node:crypto";
import {
  type Allowed,
  type BriefRecord,
  type Bus,
  type Consequences,
  encodeEvents,
  eventSubject,
  inFull,
  meanwhile,
  openRecord,
  type ProposalDetail,
  type ProposalRecord,
  pendingBucket,
  proposalsBucket,
  recordKey,
  refOf,
  runningBucket,
  type Store,
  type StoredRecord,
  statusOf,
  type Vault,
} from "#bus";
import { type EventBody, isFinal, newEvent, type ProposalRef, type Ruling, updatesSubject } from "#protocol";
import { allowedEvents, packOutbox, unpackOutbox } from "./outbox.ts";
import { proposedEvent } from "./proposed-event.ts";
import type { Reaction, Step } from "./step.ts";

type Change<Record> = (record: Record) => Step | undefined | Promise<Step | undefined>;

/** Sees each step before it is stored, and may change it. It runs again after a race or a crash. */
export type Gate = (before: ProposalRecord | undefined, step: Step) => Promise<Step>;

/**
 * The only writer of proposals' records. A step is stored together with the messages that it causes, and these are
 * sent before its input is acknowledged. After a crash the input comes again, and the same messages are sent again.
 */
export class Ledger {
  readonly #bus: Bus;
  readonly #vault: Vault;
  readonly #records: Store<StoredRecord>;
  readonly #pending: Store<ProposalRef>;
  readonly #reactions: Reaction[] = [];
  readonly #gates: Gate[] = [];
  readonly #turns = new Map<string, Promise<void>>();

  private constructor(bus: Bus, vault: Vault, records: Store<StoredRecord>, pending: Store<ProposalRef>) {
    this.#bus = bus;
    this.#vault = vault;
    this.#records = records;
    this.#pending = pending;
  }

  static async open(bus: Bus, vault: Vault): Promise<Ledger> {
    return new Ledger(bus, vault, await bus.store(proposalsBucket), await bus.store(pendingBucket));
  }

  /** Add every reaction before the first input is handled. */
  react(reaction: Reaction): void {
    this.#reactions.push(reaction);
  }

  /** Add every gate before the first input is handled. */
  gate(gate: Gate): void {
    this.#gates.push(gate);
  }

  /** Stores a proposal's first step, unless it has one. Returns the record either way. */
  create(ref: ProposalRef, input: string, first: Change<void>): Promise<ProposalRecord | undefined> {
    return this.#inTurn(ref, (key) => this.#apply(key, input, (record) => (record ? undefined : first())));
  }

  /**
   * As `create`, for an allow that uses nothing up and sets nothing going. It is stored without a look for an earlier
   * record, and redacted while NATS stores it. Where there is such a record, or a gate has a say, it returns nothing.
   */
  createBrief(
    brief: BriefRecord & { state: "allowed" },
    input: string,
    detail: ProposalDetail,
    memory: Ruling["memory"],
  ): Promise<ProposalRecord | undefined> {
    return this.#inTurn(brief, async (key) => {
      const step = { record: { ...brief, summary: "" }, detail };
      if ((await this.#throughGates(undefined, step)) !== step) return undefined;
      const { changedAt: time, ruling } = brief;
      const allowed: Allowed = { ids: [randomUUID(), randomUUID()], times: [time, time], next: ruling.next, memory };
      const stored = { ...brief, outbox: [{ input, allowed }] };
      const [isStored, { record, events, lines }] = await Promise.all([
        this.#records.swap(key, stored, 0),
        meanwhile(() => {
          const proposed = proposedEvent(detail, brief.digest);
          const record = inFull(stored, detail, proposed.data.summary);
          const events = allowedEvents(allowed, record, proposed);
          return { record, events, lines: encodeEvents(events) };
        }),
      ]);
      return isStored ? await this.#announce(record, { events, parcels: [] }, lines) : undefined;
    });
  }

  /**
   * Applies `change` once for each `input`, and returns the record as it then stands. `change` is called again if
   * another replica wrote first, and never for a proposal that has ended.
   */
  advance(ref: ProposalRef, input: string, change: Change<ProposalRecord>): Promise<ProposalRecord | undefined> {
    return this.#inTurn(ref, (key) =>
      this.#apply(key, input, (record) => (record && !isFinal(record.state) ? change(record) : undefined)),
    );
  }

  /** Keeps one proposal's inputs in the order in which they arrived. */
  #inTurn<Outcome>(ref: ProposalRef, work: (key: string) => Promise<Outcome>): Promise<Outcome> {
    const key = recordKey(ref);
    const apply = (): Promise<Outcome> => work(key);
    const applied = this.#turns.get(key)?.then(apply) ?? apply();
    // A map's outgrown tables keep their values until a full collection, so the turn must not hold the record.
    const end = (): void => {
      if (this.#turns.get(key) === turn) this.#turns.delete(key);
    };
    const turn = applied.then(end, end);
    this.#turns.set(key, turn);
    return applied;
  }

  async #apply(
    key: string,
    input: string,
    change: Change<ProposalRecord | undefined>,
  ): Promise<ProposalRecord | undefined> {
    for (;;) {
      const { value, revision } = await this.#records.entry(key);
      const before = await openRecord(this.#vault, value);
      const done = before?.outbox.find((each) => each.input === input);
      if (before && done) return this.#announce(before, await unpackOutbox(this.#vault, done, before));
      const changed = await change(before);
      if (!changed) return before;
      const step = await this.#throughGates(before, changed);
      const consequences = this.#consequences(before, step);
      const outbox = [...(before?.outbox ?? []), await packOutbox(this.#vault, input, step.record, consequences)];
      const record = { ...step.record, outbox };
      if (await this.#records.swap(key, record, revision)) return this.#announce(record, consequences);
    }
  }

  async #throughGates(before: ProposalRecord | undefined, first: Step): Promise<Step> {
    let step = first;
    for (const gate of this.#gates) step = await gate(before, step);
    return step;
  }

  #consequences(before: ProposalRecord | undefined, step: Step): Consequences {
    const { record } = step;
    const bodies = step.events?.slice() ?? [];
    const parcels = step.parcels?.slice() ?? [];
    for (const reaction of before?.state === record.state ? [] : this.#reactions) {
      const more = reaction(before?.state, record);
      if (more.events) bodies.push(...more.events);
      if (more.parcels) parcels.push(...more.parcels);
    }
    if (isFinal(record.state)) bodies.push({ type: "ended", data: { state: record.state, why: record.ruling.next } });
    const about = eventSubject(record);
    return { events: bodies.map((body) => newEvent(before ? asLater(body) : body, about)), parcels };
  }

  async #announce(
    record: ProposalRecord,
    { events, parcels }: Consequences,
    lines = encodeEvents(events),
  ): Promise<ProposalRecord> {
    // Nothing may act on a step before its events are stored.
    await this.#bus.recordEncoded(events, lines);
    if (record.state === "pending") await this.#pending.put(recordKey(record), refOf(record));
    else if (record.approval) await this.#pending.delete(recordKey(record));
    if (parcels.length > 0) await Promise.all(parcels.map((each) => this.#bus.send(each)));
    // Only now, or a stop could not find a run whose ending failed to be stored.
    if (record.execution && isFinal(record.state)) {
      this.#bus.lifetime.track(this.#bus.store(runningBucket).then((running) => running.delete(recordKey(record))));
    }
    // An outright allow is told in the answer to the proposal, and nobody can be waiting for it elsewhere.
    if (record.outbox.some((entry) => "sent" in entry)) {
      this.#bus.connection.publish(updatesSubject(record.agent, record.id), JSON.stringify(statusOf(record)));
    }
    return record;
  }
}

/** Marks a decision that is not its proposal's first, so that the audit trail counts the proposal once. */
function asLater(body: EventBody): EventBody {
  return body.type === "decided" ? { ...body, data: { ...body.data, again: true } } : body;
}
