import type { Checkpoint, Signed } from "#bus";
import { appendToJournal } from "./checkpoints.ts";

const SEND_TIMEOUT_MS = 10_000;

/** Somebody else's server, which keeps the checkpoints that it is sent. */
export interface Witness {
  url: string;
  token?: string;
}

/** Keeps checkpoints outside both ClickHouse and NATS: in the state folder, and with a witness. */
export class Publisher {
  readonly #stateDir: string;
  readonly #witness?: Witness;
  #written?: string;
  #sent?: string;

  constructor(stateDir: string, witness?: Witness) {
    this.#stateDir = stateDir;
    this.#witness = witness;
  }

  async write(signed: Signed<Checkpoint>): Promise<void> {
    if (this.#written === signed.payload) return;
    await appendToJournal(this.#stateDir, signed);
    this.#written = signed.payload;
  }

  /** A checkpoint covers all before it, so after a failure only the next one needs to arrive. */
  async send(signed: Signed<Checkpoint>): Promise<void> {
    if (!this.#witness || this.#sent === signed.payload) return;
    const { url, token } = this.#witness;
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
      body: `${JSON.stringify(signed)}\n`,
      redirect: "error",
      signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`HOLDPOINT_CHECKPOINT_URL answered ${response.status}.`);
    this.#sent = signed.payload;
  }
}
