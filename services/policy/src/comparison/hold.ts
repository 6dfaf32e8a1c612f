import { setTimeout as sleep } from "node:timers/promises";
import { type Bus, Mirror, type Mismatch, mismatchesBucket, serverRun } from "#bus";
import { HoldpointError } from "#protocol";

const LOOK_MS = 25;

export function held(): HoldpointError {
  const cause = "Nothing is decided until Holdpoint has compared what NATS holds with the audit record.";
  return new HoldpointError(
    "unavailable",
    `${cause} Try again. If this lasts, check the audit service and ClickHouse.`,
  );
}

/** Keeps this replica from deciding on data that may be damaged. */
export class Hold {
  readonly #bus: Bus;
  readonly #mismatches: Mirror<Mismatch>;
  #cleared?: string;
  #waiting?: Promise<void>;

  private constructor(bus: Bus, mismatches: Mirror<Mismatch>) {
    this.#bus = bus;
    this.#mismatches = mismatches;
  }

  static async open(bus: Bus): Promise<Hold> {
    return new Hold(bus, await Mirror.open(bus, mismatchesBucket));
  }

  get hasMismatch(): boolean {
    return this.#mismatches.values().some(({ handled }) => !handled);
  }

  get isOn(): boolean {
    return this.#cleared === undefined || this.#cleared !== serverRun(this.#bus) || this.hasMismatch;
  }

  /** Names the run of the NATS server whose data can be trusted, if any can. */
  trust(server: string | undefined): void {
    this.#cleared = server;
  }

  /** Callers go on in the order in which they came. */
  async over(): Promise<void> {
    if (!this.#waiting && !this.isOn) return;
    this.#waiting ??= this.#wait().finally(() => {
      this.#waiting = undefined;
    });
    await this.#waiting;
  }

  async endsWithin(ms: number): Promise<boolean> {
    return !this.isOn || Promise.race([this.over().then(() => true), sleep(ms, false, { ref: false })]);
  }

  async #wait(): Promise<void> {
    while (this.isOn) {
      if (this.#bus.lifetime.stopping.aborted) throw held();
      await sleep(LOOK_MS);
    }
  }
}
