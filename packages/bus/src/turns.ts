import { busy } from "./intake.ts";

/** Ordinary work takes less than this, and is not counted. */
const FREE_MS = 1;
/** What it costs later steps to encrypt, store and redact a message, which cannot be timed here. */
const BYTES_PER_MS = 25_000;
/** An agent that owes more than `heavy` waits for its turns. It is forgiven `forgiven` of each millisecond. */
const DEBT = { heavy: 50, most: 150, forgiven: 0.02 };
/** While a light agent is active, each costly turn is followed by a rest this many times as long. */
const REST = 4;
const LONGEST_REST_MS = 1000;
const ACTIVE_MS = 2000;
/** A turn that would wait longer than `expected` is refused at once, and one that has waited `longest` is given up. */
const WAIT_MS = { expected: 2000, longest: 3000 };

export interface Clock {
  now(): number;
  /** Calls back no sooner than the event loop's next round. */
  later(ms: number, callback: () => void): void;
  /** Returns a function that gives the milliseconds worked since. */
  stopwatch(): () => number;
}

const CLOCK: Clock = {
  now: () => performance.now(),
  later: (ms, callback) => void (ms > 0 ? setTimeout(callback, ms) : setImmediate(callback)),
  stopwatch(): () => number {
    const [began, used] = [performance.now(), process.cpuUsage()];
    return () => {
      const elapsed = performance.now() - began;
      if (elapsed <= FREE_MS) return elapsed;
      // Elapsed time includes other processes' work, and CPU time that of other threads.
      const { user, system } = process.cpuUsage(used);
      return Math.min(elapsed, (user + system) / 1000);
    };
  },
};

interface Turn {
  since: number;
  /** Returns its cost. */
  run(): number;
  refuse(): void;
}

interface Account {
  debt: number;
  seenAt: number;
  /** The average cost of its latest turns. */
  usual: number;
  /** Its virtual time in start-time fair queueing: the lowest goes next. */
  served: number;
  waiting: Turn[];
}

/**
 * Shares a thread between agents by what their work costs. A light agent's work is done at once. Heavy agents take
 * turns, and together get a fifth of the time while a light one is active, since its request needs the thread many times.
 */
export class Turns {
  readonly #clock: Clock;
  readonly #accounts = new Map<string, Account>();
  readonly #queued = new Set<Account>();
  /** The last two, since an agent that is about to turn heavy passes for light at first. */
  #light: Account[] = [];
  #last = { endedAt: 0, cost: 0, served: 0 };
  #isWakeDue = false;

  constructor(clock: Clock = CLOCK) {
    this.#clock = clock;
  }

  /** Times `work` until it returns, so it should not wait. `bytes` are those that it passes on. Can fail as `busy`. */
  take<Value>(agent: string, bytes: number, work: () => Value): Promise<Awaited<Value>> {
    const account = this.#accountOf(agent);
    return new Promise((resolve, reject) => {
      const run = (): number => {
        const worked = this.#clock.stopwatch();
        try {
          resolve(work() as Awaited<Value>);
        } catch (error) {
          reject(error);
        }
        return charge(account, worked() + bytes / BYTES_PER_MS);
      };
      if (isLight(account)) {
        if (this.#light[0] !== account) this.#light = [account, ...this.#light.slice(0, 1)];
        run();
      } else if (this.#expectedWait(account) > WAIT_MS.expected) reject(busy());
      else this.#enqueue(account, { since: account.seenAt, run, refuse: () => reject(busy()) });
    });
  }

  #accountOf(agent: string): Account {
    const now = this.#clock.now();
    const account = this.#accounts.get(agent) ?? { debt: 0, seenAt: now, usual: 0, served: 0, waiting: [] };
    this.#accounts.set(agent, account);
    account.debt = Math.max(0, account.debt - (now - account.seenAt) * DEBT.forgiven);
    account.seenAt = now;
    return account;
  }

  #enqueue(account: Account, turn: Turn): void {
    account.served = Math.max(account.served, this.#last.served);
    account.waiting.push(turn);
    this.#queued.add(account);
    this.#wakeIn(0);
  }

  #restFactor(): number {
    const now = this.#clock.now();
    return this.#light.some((account) => isLight(account) && now - account.seenAt < ACTIVE_MS) ? REST : 0;
  }

  /** Each other agent is served as much as this one meanwhile, if it has that much waiting. */
  #expectedWait(own: Account): number {
    const backlog = ({ waiting, usual }: Account): number => waiting.length * usual;
    const work = [...this.#queued].reduce((sum, other) => sum + Math.min(backlog(other), backlog(own)), 0);
    return work * (1 + this.#restFactor());
  }

  #wakeIn(ms: number): void {
    if (this.#isWakeDue) return;
    this.#isWakeDue = true;
    this.#clock.later(ms, () => {
      this.#isWakeDue = false;
      this.#serve();
    });
  }

  #serve(): void {
    const now = this.#clock.now();
    for (const account of this.#queued) {
      while (now - (account.waiting[0]?.since ?? now) > WAIT_MS.longest) this.#shift(account)?.refuse();
    }
    const rest = this.#last.endedAt + Math.min(this.#last.cost * this.#restFactor(), LONGEST_REST_MS) - now;
    for (let cost = 0; rest <= 0 && cost === 0 && this.#queued.size > 0; ) {
      const next = [...this.#queued].reduce((least, other) => (other.served < least.served ? other : least));
      cost = this.#shift(next)?.run() ?? 0;
      this.#last = { endedAt: this.#clock.now(), cost, served: next.served };
      next.served += cost;
    }
    if (this.#queued.size > 0) this.#wakeIn(rest);
  }

  #shift(account: Account): Turn | undefined {
    if (account.waiting.length === 1) this.#queued.delete(account);
    return account.waiting.shift();
  }
}

function isLight({ debt, waiting }: Account): boolean {
  return debt <= DEBT.heavy && waiting.length === 0;
}

function charge(account: Account, ms: number): number {
  const cost = Math.max(0, ms - FREE_MS);
  account.debt = Math.min(account.debt + cost, DEBT.most);
  account.usual += (cost - account.usual) / 8;
  return cost;
}

/** The services of one process share its thread, and so its turns. */
export const turns: Turns = new Turns();
