// A sandbox's processes as the machine numbers them. Any of them can end between two looks.
import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";

export function orElse<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

const namespaceOf = (pid: number): string => orElse(() => readlinkSync(`/proc/${pid}/ns/pid`), "");
const textOf = (pid: number, name: string): string => orElse(() => readFileSync(`/proc/${pid}/${name}`, "latin1"), "");
const signal = (pid: number, name: NodeJS.Signals): boolean => orElse(() => process.kill(pid, name), false);

/** All that share the first process's namespace, whatever group or session they have moved to. */
export function processesBeside(init: number): number[] {
  const namespace = namespaceOf(init);
  if (!namespace || namespace === namespaceOf(process.pid)) return [];
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  return pids.filter((pid) => pid !== init && namespaceOf(pid) === namespace);
}

/** Stops a sandbox's processes. Returns a function that lets those go on which were not stopped before. */
export function freeze(init: number): () => void {
  const [seen, stopped] = [new Set<number>(), [] as number[]];
  // Again, for those that were forked meanwhile.
  for (let round = 0, known = -1; seen.size > known && round < 8; round++) {
    known = seen.size;
    for (const pid of processesBeside(init).filter((each) => !seen.has(each))) {
      seen.add(pid);
      if (!/^State:\s*[Tt]/m.test(textOf(pid, "status")) && signal(pid, "SIGSTOP")) stopped.push(pid);
    }
  }
  return () => {
    const alive = new Set(processesBeside(init));
    for (const pid of stopped) if (alive.has(pid)) signal(pid, "SIGCONT");
  };
}

/** What they, and the children that they have waited for, have passed to `write`. */
export function bytesPassedToWrite(pids: number[]): number {
  return pids.reduce((sum, pid) => sum + Number(/^wchar: (\d+)/m.exec(textOf(pid, "io"))?.[1] ?? 0), 0);
}

/** The size of the files that they hold open and have deleted, which no listing shows. */
export function deletedBytes(pids: number[]): number {
  const sizes = new Map<string, number>();
  for (const pid of pids) {
    for (const link of orElse(() => readdirSync(`/proc/${pid}/fd`), []).map((fd) => `/proc/${pid}/fd/${fd}`)) {
      const isDeleted = /^\/(?!memfd:|dev\/).* \(deleted\)$/s.test(orElse(() => readlinkSync(link), ""));
      const stats = isDeleted ? orElse(() => statSync(link), undefined) : undefined;
      if (stats) sizes.set(`${stats.dev} ${stats.ino}`, stats.blocks * 512);
    }
  }
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}
