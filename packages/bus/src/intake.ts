import { HoldpointError } from "#protocol";

const MEBIBYTE = 1024 * 1024;
const AGENT_SHARE = { requests: 1024, bytes: 16 * MEBIBYTE };
const TOTAL = { requests: 20_000, bytes: 128 * MEBIBYTE };
const COOLING_MS = 100;
const RECORDING_PAUSE_MS = 1000;

interface Load {
  requests: number;
  bytes: number;
}

interface AgentLoad extends Load {
  coolsUntil: number;
  recordedAt: number;
}

export function busy(): HoldpointError {
  return new HoldpointError("busy", "Holdpoint is busy, and has not taken this. Retry in a moment, with the same id.");
}

/** Bounds what one replica has in hand, in all and for each agent, so that a flood neither grows nor crowds others out. */
export class Intake {
  readonly #total: Load = { requests: 0, bytes: 0 };
  readonly #agents = new Map<string, AgentLoad>();

  /** Returns a function that gives the room back, or nothing where there is none. */
  admit(agent: string, bytes: number, now: number): (() => void) | undefined {
    const own = this.#loadOf(agent);
    const isFull = (load: Load, most: Load): boolean => load.requests >= most.requests || load.bytes >= most.bytes;
    if (now < own.coolsUntil || isFull(own, AGENT_SHARE) || isFull(this.#total, TOTAL)) return undefined;
    const count = (sign: number): void => {
      for (const load of [own, this.#total]) {
        load.requests += sign;
        load.bytes += sign * bytes;
      }
    };
    count(1);
    return () => count(-1);
  }

  /** For an agent that has filled a queue further on: its next requests are turned away unread. */
  coolOff(agent: string, now: number): void {
    this.#loadOf(agent).coolsUntil = now + COOLING_MS;
  }

  /** A flood is recorded once a second, or it would flood the audit trail instead. */
  shouldRecord(agent: string, now: number): boolean {
    const own = this.#loadOf(agent);
    if (now - own.recordedAt < RECORDING_PAUSE_MS) return false;
    own.recordedAt = now;
    return true;
  }

  #loadOf(agent: string): AgentLoad {
    const load = this.#agents.get(agent) ?? { requests: 0, bytes: 0, coolsUntil: 0, recordedAt: 0 };
    this.#agents.set(agent, load);
    return load;
  }
}
