import type { FastifyRequest } from "fastify";
import type { Bus } from "#bus";
import { HoldpointError, newEvent } from "#protocol";
import type { Caller } from "./registry.ts";

const FAILURES_PER_ADDRESS = 20;
const RECORDED_IN_ALL = 120;

/** How many were refused in this minute, in all and by address. */
class Tally {
  #began = 0;
  #total = 0;
  #byAddress = new Map<string, number>();

  from(address: string): number {
    if (Date.now() - this.#began > 60_000) [this.#began, this.#total, this.#byAddress] = [Date.now(), 0, new Map()];
    return this.#byAddress.get(address) ?? 0;
  }

  /** Counts one more, and says whether there is room to record it. */
  add(address: string): boolean {
    const earlier = this.from(address);
    this.#byAddress.set(address, earlier + 1);
    return earlier < FAILURES_PER_ADDRESS && ++this.#total <= RECORDED_IN_ALL;
  }
}

/** Records refused callers. Strangers are counted by the minute, or anyone could guess for ever and fill the trail. */
export class Refusals {
  readonly #bus: Bus;
  readonly #strangers = new Tally();
  readonly #stale = new Tally();

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** Throws for an address that has failed too often. */
  checkQuota({ ip }: FastifyRequest): void {
    if (this.#strangers.from(ip) >= FAILURES_PER_ADDRESS) {
      throw new HoldpointError("busy", "Too many failed attempts from this address. Wait a minute.");
    }
  }

  /**
   * Returns the error, to be thrown. `isStale` marks a session or token that has ended: programs that hold one go on
   * sending it, and must not lock their owner out of signing in.
   */
  async refuse(
    request: FastifyRequest,
    error: HoldpointError,
    caller?: Caller,
    isStale = false,
  ): Promise<HoldpointError> {
    if (!caller && !isStale) this.checkQuota(request);
    if (!caller && !(isStale ? this.#stale : this.#strangers).add(request.ip)) return error;
    const route = `${request.method} ${request.routeOptions.url}`;
    const person = caller?.kind === "person" ? caller.name : undefined;
    const data = { route, address: request.ip, message: error.message, person };
    const about = caller?.kind === "agent" ? { agent: caller.name } : {};
    await this.#bus.record(newEvent({ type: "access_refused", data }, about));
    return error;
  }
}
