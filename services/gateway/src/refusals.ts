import type { FastifyRequest } from "fastify";
import type { Bus } from "#bus";
import { HoldpointError, newEvent } from "#protocol";
import type { Caller } from "./registry.ts";

const FAILURES_PER_ADDRESS = 20;
const RECORDED_IN_ALL = 120;

interface Minute {
  began: number;
  total: number;
  byAddress: Map<string, number>;
}

/** Records refused callers. Strangers are counted by the minute, or anyone could guess for ever and fill the trail. */
export class Refusals {
  readonly #bus: Bus;
  #minute: Minute = { began: 0, total: 0, byAddress: new Map() };

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  #current(): Minute {
    if (Date.now() - this.#minute.began > 60_000) this.#minute = { began: Date.now(), total: 0, byAddress: new Map() };
    return this.#minute;
  }

  /** Throws for an address that has failed too often. */
  checkQuota({ ip }: FastifyRequest): void {
    if ((this.#current().byAddress.get(ip) ?? 0) >= FAILURES_PER_ADDRESS) {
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
    if (!caller) {
      const { byAddress } = this.#current();
      if (!isStale) {
        this.checkQuota(request);
        byAddress.set(request.ip, (byAddress.get(request.ip) ?? 0) + 1);
      }
      if (++this.#minute.total > RECORDED_IN_ALL) return error;
    }
    const route = `${request.method} ${request.routeOptions.url}`;
    const person = caller?.kind === "person" ? caller.name : undefined;
    const data = { route, address: request.ip, message: error.message, person };
    const about = caller?.kind === "agent" ? { agent: caller.name } : {};
    await this.#bus.record(newEvent({ type: "access_refused", data }, about));
    return error;
  }
}
