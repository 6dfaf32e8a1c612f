import type { Action } from "#protocol";
import type { Holdpoint, Outcome } from "../client.ts";
import { gateCall } from "../hook/gate.ts";
import type { Answer, Call } from "../hook/host.ts";
import { reportQuietly } from "../outcome.ts";

const MOST_OPEN_CALLS = 10_000;

/** What the hook does across two processes, for hosts that call back into this one. */
export class InProcessHook {
  readonly #client: Holdpoint | Promise<Holdpoint>;
  readonly #waitSeconds: number;
  readonly #open = new Map<string, string>();

  constructor(client: Holdpoint | Promise<Holdpoint>, waitSeconds: number) {
    this.#client = client;
    this.#waitSeconds = waitSeconds;
  }

  async before(call: Call, actions: Action[], folders: string[], signal?: AbortSignal): Promise<Answer> {
    const terms = { folders, signal, waitSeconds: this.#waitSeconds, canAsk: false, autoApprove: false };
    const { answer, id } = await gateCall(await this.#client, call, actions, terms);
    if (this.#open.size >= MOST_OPEN_CALLS) this.#open.clear();
    if (id) this.#open.set(call.key, id);
    return answer;
  }

  async after({ key }: Call, outcome: Outcome): Promise<void> {
    const id = this.#open.get(key);
    this.#open.delete(key);
    if (id) await reportQuietly(await this.#client, id, outcome);
  }
}
