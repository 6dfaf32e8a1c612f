// Puts what the gate has caught before the policy, and before a person one question at a time.
import { type ActionOf, clip, isSettled, messageOf, type Status, type Traffic } from "#protocol";

/** The agent's side of the lifecycle, with a server or without. */
export interface Decider {
  propose(action: ActionOf<"http">, traffic: Traffic): Promise<Status>;
  status(id: string, waitSeconds: number): Promise<Status>;
  report(id: string, outcome: { exitCode: number; output: string }): Promise<unknown>;
}

export interface Caught {
  action: ActionOf<"http">;
  traffic: Omit<Traffic, "command" | "run">;
  /** Its head, and the start of its body, have been sent. */
  isUnderWay?: boolean;
}

/** `done` says how it went. */
export type Answer = { refusal: string } | { refusal?: undefined; done(failure?: string): void };

const POLL_SECONDS = 2;
const MOST_NAMED = 5;
const MOST_REMEMBERED = 10_000;

export class Referee {
  hasRefused = false;
  /** The first few writes and connections that were let through, although the command did not name them. */
  readonly sent = new Set<string>();
  /** Told at once, since the command then seems to hang. */
  onHold: (note: string) => void;
  readonly #decider: Decider;
  readonly #run: Pick<Traffic, "command" | "run">;
  readonly #say: (note: string) => void;
  /** By kind of request: one that is being asked about, that passed unasked, or that a person has refused. */
  readonly #turns = new Map<string, Promise<unknown>>();
  readonly #passing = new Set<string>();
  readonly #refused = new Map<string, string>();
  readonly #pending = new Map<string, string>();
  readonly #working = new Set<Promise<unknown>>();
  #held = { ms: 0, since: 0 };
  #isClosed = false;

  constructor(decider: Decider, run: Pick<Traffic, "command" | "run">, say: (note: string) => void) {
    [this.#decider, this.#run, this.#say] = [decider, run, say];
    this.onHold = say;
  }

  /** How long a person has been waited for, in all. */
  get heldMs(): number {
    return this.#held.ms + (this.#pending.size > 0 ? Date.now() - this.#held.since : 0);
  }

  /** Never throws. `hasGone` says that the client waits no longer. */
  async ask(caught: Caught, hasGone: () => boolean): Promise<Answer> {
    const { action, traffic } = caught;
    const { protocol, host } = new URL(action.url);
    const kind = JSON.stringify([action.method, protocol, host, traffic]);
    while (this.#turns.has(kind)) {
      await this.#turns.get(kind);
      if (hasGone()) return { refusal: "Its client had gone." };
    }
    const refusal = this.#isClosed ? "Its command has ended." : this.#refused.get(kind);
    if (refusal) return { refusal };
    if (this.#passing.size + this.#refused.size > MOST_REMEMBERED)
      for (const all of [this.#passing, this.#refused]) all.clear();
    const takeTurn = (): void => {
      const turn: Promise<unknown> = answer.then(() => this.#turns.get(kind) === turn && this.#turns.delete(kind));
      this.#turns.set(kind, turn);
    };
    const answer: Promise<Answer> = this.#decide(caught, kind, takeTurn).catch((error: unknown) =>
      this.#refuse(caught, `Holdpoint could not decide. ${messageOf(error)}`),
    );
    if (!this.#passing.has(kind)) takeTurn();
    return answer;
  }

  /** Waits until the decisions and reports that are under way have been recorded. */
  async close(): Promise<void> {
    this.#isClosed = true;
    while (this.#working.size > 0) await Promise.allSettled(this.#working);
    for (const [id, what] of this.#pending)
      this.#say(
        `${what} was not sent: it still waits for approval as ${id}. Run the command again once that is approved.`,
      );
  }

  #track<Value>(work: Promise<Value>): Promise<Value> {
    const tracked = work.finally(() => this.#working.delete(tracked));
    this.#working.add(tracked);
    return tracked;
  }

  #decide(caught: Caught, kind: string, takeTurn: () => void): Promise<Answer> {
    const { action, traffic } = caught;
    const proposing = this.#track(this.#decider.propose(action, { ...traffic, ...this.#run }));
    return proposing.then(async (first): Promise<Answer> => {
      if (first.state === "pending") takeTurn();
      const status = await this.#settled(first, action);
      if (status.state === "allowed") this.#passing.add(kind);
      else this.#passing.delete(kind);
      if (status.state === "pending") return { refusal: "Its command has ended." };
      if (status.state !== "allowed" && status.state !== "approved") {
        const reasons = status.reasons.slice(0, 3).map(({ rule, message }) => `${clip(message, 300)} [${rule}]`);
        const answer = this.#refuse(
          caught,
          `${status.verdict === "allow" ? "" : reasons.join(" ")} ${status.next.replace("Nothing ran.", "It was not sent.")}`.trim(),
        );
        if (status.approval || traffic.barred) this.#refused.set(kind, answer.refusal);
        return answer;
      }
      if (!traffic.expected && !/^(?:GET|HEAD|OPTIONS)$/.test(action.method) && this.sent.size < MOST_NAMED)
        this.sent.add(named(action));
      let isReported = false;
      return {
        done: (failure): void => {
          const outcome = { exitCode: failure ? 1 : 0, output: failure ?? "" };
          if (!isReported) this.#track(this.#decider.report(status.id, outcome)).catch(() => {});
          isReported = true;
        },
      };
    });
  }

  async #settled(first: Status, action: ActionOf<"http">): Promise<Status> {
    if (isSettled(first)) return first;
    let status = first;
    const noteTime = (): void => {
      this.#held = { ms: this.heldMs, since: Date.now() };
    };
    noteTime();
    this.#pending.set(first.id, named(action));
    this.onHold(`${named(action)} waits for a person's approval as ${first.id}.`);
    try {
      while (!isSettled(status) && !this.#isClosed) status = await this.#decider.status(first.id, POLL_SECONDS);
    } finally {
      noteTime();
      this.#pending.delete(first.id);
    }
    return status;
  }

  #refuse({ action, isUnderWay }: Caught, why: string): { refusal: string } {
    const refusal = `${named(action)} was ${isUnderWay ? "cut off in mid-body" : "refused"}. ${why}`;
    this.hasRefused = true;
    this.#say(refusal);
    return { refusal };
  }
}

function named({ method, url }: ActionOf<"http">): string {
  return method === "CONNECT"
    ? `A connection to ${new URL(url).host}`
    : `${method} ${clip(url.replace(/\?.*/, ""), 200)}`;
}
