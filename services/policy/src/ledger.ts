import AsyncLock from "async-lock";
import {
  consume,
  type Delivery,
  isPassing,
  type OutboxEntry,
  outboxOf,
  proposalsBucket,
  type Queue,
  type ReleasedRecord,
  recordOf,
  type Store,
} from "#bus";
import { type Input, isNeed, type ProposalRecord, recordKey, type Step, statusOf, step } from "#lifecycle";
import { newEvent, type ProposalRef, updatesSubject } from "#protocol";
import { carryOut, consequencesOf, release } from "./commands.ts";
import { type Hold, held } from "./comparison/hold.ts";
import type { Dependencies } from "./dependencies.ts";
import { gather, inWorld } from "./world.ts";

export interface Applied {
  /** As it stands afterwards. */
  record?: ProposalRecord;
  /** Whether this input made a step, now or when it was delivered before. */
  moved: boolean;
}

/** These only end a proposal, so they need not wait until the stores are trusted. */
const ENDINGS = new Set<Input["type"]>(["stop", "cancel", "reconcile"]);

type Holding = Pick<Hold, "isOn" | "over" | "endsWithin">;
type Arrival = Pick<Delivery, "id" | "isRepeat">;

/**
 * The only writer of proposals' records. A step is stored together with all that it causes, which is done before its
 * input is acknowledged. After a crash the input comes again, and the same is done again.
 */
export class Ledger {
  readonly hold: Holding;
  readonly #dependencies: Dependencies;
  readonly #records: Store<ReleasedRecord>;
  /** Keeps one proposal's inputs in the order in which they arrived. */
  readonly #lock = new AsyncLock({ maxPending: Infinity });

  private constructor(dependencies: Dependencies, records: Store<ReleasedRecord>, hold: Holding) {
    this.hold = hold;
    this.#dependencies = dependencies;
    this.#records = records;
  }

  static async open(dependencies: Dependencies, hold: Holding): Promise<Ledger> {
    return new Ledger(dependencies, await dependencies.bus.store(proposalsBucket), hold);
  }

  /** Applies an input once, however often it arrives. */
  async apply(ref: ProposalRef, arrival: Arrival, input: Input): Promise<Applied> {
    const waits = !ENDINGS.has(input.type);
    if (waits) await this.hold.over();
    return this.#lock.acquire(recordKey(ref), async () => {
      for (let attempt = 0; ; attempt++) {
        if (waits && this.hold.isOn) throw held();
        // Most proposals are new and need nothing. Their first write finds that out, and saves a read.
        const guess =
          input.type === "admit" && attempt === 0
            ? step(undefined, input, gather(this.#dependencies, ref.agent))
            : undefined;
        const applied = await (guess && !isNeed(guess)
          ? this.#store(guess, arrival.id, [], 0)
          : this.#attempt(ref, arrival.id, input));
        if (!applied) continue;
        // An attempt that was not stored may have reserved something.
        if (applied.record && (arrival.isRepeat || attempt > 0)) await release(this.#dependencies, applied.record);
        return applied;
      }
    });
  }

  /** Gives nothing if another replica wrote first. */
  async #attempt(ref: ProposalRef, id: string, input: Input): Promise<Applied | undefined> {
    const dependencies = this.#dependencies;
    const { vault } = dependencies.proposals;
    const { value: stored, revision } = await this.#records.entry(recordKey(ref));
    const before = stored && (await recordOf(vault, stored));
    const outbox: OutboxEntry[] = stored && before ? await outboxOf(vault, stored, before) : [];
    const done = outbox.find((entry) => entry.input === id);
    if (before && done) {
      await carryOut(dependencies, before, await vault.open(done.sent));
      return this.#announce(before, outbox);
    }
    const made = await inWorld(dependencies, ref, (world) => step(before, input, world));
    return made ? this.#store(made, id, outbox, revision) : { record: before, moved: false };
  }

  async #store(made: Step, id: string, earlier: OutboxEntry[], revision: number): Promise<Applied | undefined> {
    const { record } = made;
    const consequences = consequencesOf(this.#dependencies, made);
    const outbox = [...earlier, { input: id, sent: await this.#dependencies.proposals.vault.seal(consequences) }];
    if (!(await this.#records.swap(recordKey(record), { ...record, outbox }, revision))) return undefined;
    await carryOut(this.#dependencies, record, consequences);
    return this.#announce(record, outbox);
  }

  #announce(record: ProposalRecord, outbox: OutboxEntry[]): Applied {
    // An outright allow is told in the answer to the proposal, and nobody can be waiting for it elsewhere.
    if (outbox.length > 1 || record.state !== "allowed" || record.execute) {
      this.#dependencies.bus.connection.publish(
        updatesSubject(record.agent, record.id),
        JSON.stringify(statusOf(record)),
      );
    }
    return { record, moved: true };
  }

  /** Handles a queue whose messages are each about one proposal. One that always fails ends its proposal. */
  serve<Message extends ProposalRef, Reply>(
    queue: Queue<Message, Reply>,
    handler: (message: Message, delivery: Delivery) => Promise<Reply>,
  ): Promise<void> {
    const giveUp = (ref: ProposalRef, { id }: Delivery): Promise<void> => this.abandon(ref, id, queue.name);
    return consume(this.#dependencies.bus, queue, handler, { giveUp });
  }

  async abandon({ agent, id }: ProposalRef, deliveryId: string, queue: string): Promise<void> {
    const { bus } = this.#dependencies;
    const arrival = { id: `${deliveryId}/abandon`, isRepeat: true };
    const outcome = await this.apply({ agent, id }, arrival, { type: "abandon" }).then(
      ({ record }) => (record ? `The proposal is now ${record.state}.` : "It was never decided, and nothing ran."),
      (error: unknown) => (isPassing(error) ? Promise.reject(error) : "The proposal could not be ended either."),
    );
    const message = `A message in the queue ${queue}, about ${id} of ${agent}, failed again and again and was dropped. ${outcome} The policy service's log has the error.`;
    const alert = { type: "alert", data: { kind: "poison_message", message } } as const;
    await bus.record(newEvent(alert, { agent, proposalId: id }, arrival.id));
  }
}
