import { chmodSync, mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "#protocol";
import type { Job } from "../job.ts";
import { statIfThere } from "../paths.ts";
import { type Mount, mountOf } from "./mounts.ts";

/** Writes a copy that keeps the modes and times of the file and its folders, since an overlay shows the copy's. */
function writeCopy(folder: string, path: string, content: Buffer, original: string): void {
  const copy = join(folder, path);
  mkdirSync(dirname(copy), { recursive: true });
  for (let parent = dirname(path); parent !== "/"; parent = dirname(parent)) {
    chmodSync(join(folder, parent), (statIfThere(parent)?.mode ?? 0) | 0o700);
  }
  writeFileSync(copy, content);
  const stats = statIfThere(original);
  if (!stats) return;
  chmodSync(copy, stats.mode);
  utimesSync(copy, stats.atime, stats.mtime);
}

/**
 * The mounts, changed so that the action reads each pinned file as it was when it was checked. Under an overlay the
 * copies are one more layer. Elsewhere each is mounted read-only, unless the action itself changes that file.
 */
export function withPins(mounts: Mount[], { pinned, effects }: Job, folder: string): Mount[] {
  const layered = new Set<Mount>();
  const binds: Mount[] = [];
  for (const [path, content] of pinned ?? []) {
    const mount = mountOf(mounts, path);
    if (mount?.type !== "overlay" && mount?.type !== "read" && mount?.type !== "write") continue;
    const original = mount.type !== "overlay" && mount.source ? mount.source + path.slice(mount.path.length) : path;
    const changesIt = effects.some(({ kind, target }) => /^filesystem\.(?!read)/.test(kind) && isWithin(path, target));
    if (mount.type !== "overlay" && (changesIt || !statIfThere(original)?.isFile())) continue;
    writeCopy(folder, path, content, original);
    if (mount.type === "overlay") layered.add(mount);
    else binds.push({ type: "read", path, source: join(folder, path) });
  }
  const layer = (mount: Mount): Mount =>
    mount.type === "overlay" && layered.has(mount) ? { ...mount, above: join(folder, mount.path) } : mount;
  return [...mounts.map(layer), ...binds];
}
