// Quotas need root. So the disk is watched, and when it falls below the floor, the run that has taken most is ended.
import { setTimeout as sleep } from "node:timers/promises";
import { FLOOR_BYTES, freeBytes, mayLeave, needRoom, SMALL_BYTES, shortage } from "../free-space.ts";
import { type Ending, formatBytes, KILLED } from "../limits.ts";
import { sizeOf } from "./new-files.ts";
import { bytesPassedToWrite, deletedBytes, freeze, orElse, processesBeside } from "./processes.ts";

/** It looks again before a writer this fast could reach the floor. */
const BYTES_PER_MS = 8 * 2 ** 20;
const INTERVAL_MS = { least: 5, most: 100 };
/** How long the others stay stopped while a run's files are removed. */
const CLEARING_MS = 5000;

export interface Writer {
  bwrap: string;
  /** Its sandbox's first process. */
  init: number;
  startedAt: number;
  /** The folder that is its own, and the one that it shares with its agent's other runs. */
  stage: string;
  scratch: string;
  /** Resolves once its files have been removed. */
  cleared: Promise<unknown>;
}

interface Watched extends Writer {
  end(ending: Ending): void;
  /** Set once it has been told to end. */
  ending?: Ending;
  /** Lets it go on from waiting for a verdict. */
  dismiss?(): void;
}

interface Usage {
  writer: Watched;
  /** Bytes that are new in its own folder, and in the shared one. */
  own: number;
  shared: number;
  /** Bytes that its processes have written, to anywhere. */
  passed: number;
  hasEnded: boolean;
}

interface Weight {
  writer: Watched;
  bytes: number;
}

export function outOfRoom(what: string, free: number): Ending {
  return { exitCode: KILLED, limit: "disk", why: `It was stopped ${what}, because ${shortage(free)}` };
}

/** Keeps the floor of free space against all the runs of one executor. */
export class DiskGuard {
  readonly #folder: string;
  readonly #writers = new Set<Watched>();
  #reserved = 0;
  #timer?: NodeJS.Timeout;
  #round?: Promise<void>;
  /** What was free when nobody was found at fault. Weighing is slow, so it waits until more has gone. */
  #blameless = Number.POSITIVE_INFINITY;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Call the returned function when the run's processes have ended. It may yet call `end`, for a run that was quick. */
  watch(writer: Writer, end: (ending: Ending) => void): () => Promise<void> {
    const watched: Watched = { ...writer, end };
    this.#writers.add(watched);
    this.#look();
    return async () => {
      if (!watched.ending) {
        const dismissed = new Promise<void>((resolve) => (watched.dismiss = resolve));
        const judged = async (): Promise<void> => {
          await this.#round;
          if (this.#free() < FLOOR_BYTES) await this.#judge();
        };
        await Promise.race([judged(), dismissed]);
      }
      this.#writers.delete(watched);
    };
  }

  /** For work whose size is known beforehand. Throws `NoRoom` unless it fits beside other such work. */
  async reserving(what: string, bytes: number, work: () => Promise<void>): Promise<void> {
    needRoom(this.#folder, what, this.#reserved + bytes);
    this.#reserved += bytes;
    await work().finally(() => (this.#reserved -= bytes));
  }

  #free(): number {
    return orElse(() => freeBytes(this.#folder), Number.POSITIVE_INFINITY);
  }

  #look(): void {
    clearTimeout(this.#timer);
    if (this.#writers.size === 0) return;
    const free = this.#free();
    this.#blameless = Math.max(this.#blameless, free);
    if (free < FLOOR_BYTES && free < this.#blameless - SMALL_BYTES) void this.#judge();
    const wait = Math.min(Math.max((free - FLOOR_BYTES) / BYTES_PER_MS, INTERVAL_MS.least), INTERVAL_MS.most);
    this.#timer = setTimeout(() => this.#look(), wait).unref();
  }

  #judge(): Promise<void> {
    this.#round ??= this.#makeRoom().finally(() => (this.#round = undefined));
    return this.#round;
  }

  /** All stand still meanwhile, or a fast writer would fill the disk before it was found. */
  async #makeRoom(): Promise<void> {
    const thaws = new Map<Watched, () => void>();
    try {
      for (let free = this.#free(); free < FLOOR_BYTES; free = this.#free()) {
        for (const writer of this.#writers) if (!thaws.has(writer)) thaws.set(writer, freeze(writer.init));
        const [largest] = await this.#weigh();
        if (!largest || mayLeave(free, largest.bytes)) break;
        const { writer, bytes } = largest;
        const isRepeat = writer.ending !== undefined;
        writer.ending ??= outOfRoom(`after writing ${formatBytes(bytes)}`, free);
        writer.end(writer.ending);
        writer.dismiss?.();
        // One that is given time to save its state has to run for that.
        thaws.get(writer)?.();
        thaws.delete(writer);
        const isCleared = await Promise.race([
          writer.cleared.then(() => true),
          sleep(CLEARING_MS, false, { ref: false }),
        ]);
        if (!isCleared || isRepeat) break;
      }
      this.#blameless = this.#free();
    } finally {
      for (const thaw of thaws.values()) thaw();
    }
  }

  /** Largest first. */
  async #weigh(): Promise<Weight[]> {
    const found = await Promise.all([...this.#writers].map(weigh));
    // A file does not say who wrote it. A shared folder is put down to the likeliest of the runs that saw it grow.
    const likeliest = (scratch: string): Watched | undefined => {
      const sharers = found.filter(({ writer }) => writer.scratch === scratch);
      const most = Math.max(...sharers.map(({ shared }) => shared));
      const suspects = sharers.filter(({ shared }) => shared >= most / 2);
      const rank = ({ passed, hasEnded }: Usage): number => (passed > SMALL_BYTES ? passed : Number(hasEnded));
      return suspects.sort((a, b) => rank(b) - rank(a) || b.writer.startedAt - a.writer.startedAt)[0]?.writer;
    };
    return found
      .map(({ writer, own, shared }) => ({ writer, bytes: own + (likeliest(writer.scratch) === writer ? shared : 0) }))
      .sort((first, second) => second.bytes - first.bytes);
  }
}

async function weigh(writer: Watched): Promise<Usage> {
  const { bwrap, init, stage, scratch, startedAt: since } = writer;
  const pids = processesBeside(init);
  const [passed, deleted] = [bytesPassedToWrite(pids), deletedBytes(pids)];
  const own = deleted + (await sizeOf({ bwrap, folder: stage, since }));
  return { writer, own, shared: await sizeOf({ bwrap, folder: scratch, since }), passed, hasEnded: pids.length === 0 };
}
