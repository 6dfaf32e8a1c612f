import { accessSync, readlinkSync, realpathSync, statSync } from "node:fs";

type Load = (name: string) => Record<PropertyKey, unknown>;

/** Most runs of the hook use none of these, and each takes milliseconds to load. */
const LOADED_ON_USE = ["node:child_process", "node:crypto", "node:fs/promises", "node:module"];

/** One look at one path is over before a worker thread could start. Longer work stays off the thread that keeps the deadline. */
const QUICK_LOOKS: Record<PropertyKey, unknown> = {
  access: async (...args: Parameters<typeof accessSync>) => accessSync(...args),
  readlink: async (...args: Parameters<typeof readlinkSync>) => readlinkSync(...args),
  realpath: async (...args: Parameters<typeof realpathSync.native>) => realpathSync.native(...args),
  stat: async (...args: Parameters<typeof statSync>) => statSync(...args),
};

/** The `require` that the hook's bundle is given. */
export function quickRequire(load: Load): Load {
  return (name) => {
    if (!LOADED_ON_USE.includes(name)) return load(name);
    const quick = name === "node:fs/promises" ? QUICK_LOOKS : {};
    return new Proxy({}, { get: (_, key) => quick[key] ?? load(name)[key] });
  };
}
