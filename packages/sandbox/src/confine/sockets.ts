import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { statIfThere } from "../paths.ts";

/** In the environment of all confined code. */
export const MARK = "HOLDPOINT_CONFINED";

function orNothing<Value>(read: () => Value[]): Value[] {
  try {
    return read();
  } catch {
    // The process has ended, or is someone else's.
    return [];
  }
}

/** What earlier confined commands have left open, such as a test database's socket. */
function heldByConfinedCode(): Set<string> {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const descriptorsOf = (pid: string): string[] =>
    readFileSync(`/proc/${pid}/environ`, "latin1").includes(`${MARK}=`) ? readdirSync(`/proc/${pid}/fd`) : [];
  return new Set(
    pids.flatMap((pid) =>
      orNothing(() => descriptorsOf(pid)).flatMap((descriptor) =>
        orNothing(() => [readlinkSync(`/proc/${pid}/fd/${descriptor}`)]),
      ),
    ),
  );
}

/** The Unix sockets that others serve. A read-only mount does not stop a connection, so each must be covered. */
export function foreignSockets(home: string, env: NodeJS.ProcessEnv): string[] {
  const lines = orNothing(() => readFileSync("/proc/net/unix", "utf8").split("\n"));
  const bound = lines.flatMap((line) => {
    const [, inode, path] = /^(?:\S+ +){5}01 +(\d+) (\/.*)$/.exec(line) ?? [];
    return path && !/^(?:\/var)?\/run\//.test(path) ? [{ name: `socket:[${inode}]`, path }] : [];
  });
  const own = bound.length > 0 ? heldByConfinedCode() : new Set();
  // One that is served from another network namespace, as into a container, is not listed.
  const named = [env.SSH_AUTH_SOCK, env.DOCKER_HOST, env.CONTAINER_HOST, join(home, ".docker/run/docker.sock")];
  const paths = [
    ...bound.filter(({ name }) => !own.has(name)).map(({ path }) => path),
    ...named.flatMap((path) => path?.replace("unix://", "") ?? []),
  ];
  return [...new Set(paths)].filter((path) => orNothing(() => [statIfThere(path)])[0]?.isSocket());
}
