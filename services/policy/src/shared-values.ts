import { Batches, type Store } from "#bus";

/** Pure, since it runs again after a race. It returns the value that it was given when it changes nothing. */
type Change<Value, Outcome> = (value: Value | undefined) => [Value | undefined, Outcome];

type Edit<Value> = (value: Value | undefined) => Value | undefined;

/** Changes a bucket's values atomically. Changes to one key that wait together are written together. */
export class SharedValues<Value> {
  readonly #store: Store<Value>;
  readonly #busy = new Map<string, { batches: Batches<Edit<Value>>; users: number }>();

  constructor(store: Store<Value>) {
    this.#store = store;
  }

  async change<Outcome>(key: string, change: Change<Value, Outcome>): Promise<Outcome> {
    const busy = this.#busy.get(key) ?? { batches: new Batches((edits) => this.#write(key, edits)), users: 0 };
    this.#busy.set(key, busy);
    busy.users++;
    let outcome!: Outcome;
    try {
      await busy.batches.add((value) => {
        const [changed, result] = change(value);
        outcome = result;
        return changed;
      });
      return outcome;
    } finally {
      if (--busy.users === 0) this.#busy.delete(key);
    }
  }

  #write(key: string, edits: Edit<Value>[]): Promise<unknown> {
    return this.#store.update(key, (stored) => {
      const edited = edits.reduce((value, edit) => edit(value), stored);
      return edited === stored ? undefined : edited;
    });
  }
}
