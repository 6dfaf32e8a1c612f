import type { FastifyRequest } from "fastify";
import type { Bus } from "#bus";
import { HoldpointError, newEvent } from "#protocol";
import type { Caller } from "./registry.ts";

const FAILURES_PER_ADDRESS = 20;
const RECORDED_IN_ALL = 120;

/** Records refused callers. Strangers are counted by the minute, or anyone could guess for ever and fill the trail. */
export class Refusals {
  readonly #bus: Bus;
  #minute = { began: 0, total: 0, byAddress: new Map<string, number>() };

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** Throws for an address that has failed too often. */
  checkQuota({ ip }: FastifyRequest): void {
    if (Date.now() - this.#minute.began > 60_000) this.#minute = { began: Date.now(), total: 0, byAddress: new Map() };
    if ((this.#minute.byAddress.get(ip) ?? 0) >= FAILURES_PER_ADDRESS) {
      throw new HoldpointError("busy", "Too many failed attempts from this address. Wait a minute.");
    }
  }

  /** Returns the error, to be thrown. */
  async refuse(request: FastifyRequest, error: HoldpointError, caller?: Caller): Promise<HoldpointError> {
    if (!caller) {
      this.checkQuota(request);
      this.#minute.byAddress.set(request.ip, (this.#minute.byAddress.get(request.ip) ?? 0) + 1);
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
