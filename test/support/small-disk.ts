import { execFileSync } from "node:child_process";
import { mkdirSync, statfsSync } from "node:fs";

const isRoot = process.getuid?.() === 0;
const asRoot = (...command: string[]) => {
  const [program, ...args] = isRoot ? command : ["sudo", "--non-interactive", ...command];
  execFileSync(program, args, { stdio: "pipe" });
};

function canMount() {
  try {
    asRoot("mount", "--version");
    return process.platform === "linux";
  } catch {
    return false;
  }
}

/** Tests that need a small disk are skipped where none can be mounted, except in CI, where they fail. */
export const withoutSmallDisk = !canMount() && process.env.CI !== "true";
if (withoutSmallDisk) console.warn("Mounting needs root or sudo, so the tests with a full disk are skipped.");

export const MEBIBYTE = 2 ** 20;

/** A file system of its own, in memory, on a test's scratch folder. Unmount it before that is removed. */
export class SmallDisk {
  readonly folder: string;

  constructor(folder: string, mebibytes: number) {
    this.folder = folder;
    mkdirSync(folder, { recursive: true });
    const options = `size=${mebibytes}m,mode=700,uid=${process.getuid()},gid=${process.getgid()}`;
    asRoot("mount", "-t", "tmpfs", "-o", options, "holdpoint-test", folder);
  }

  get freeBytes() {
    const { bavail, bsize } = statfsSync(this.folder);
    return bavail * bsize;
  }

  /** Shrinks or grows it until this much is free, which is quicker than writing, and takes no memory. */
  leave(mebibytes: number) {
    for (;;) {
      const { blocks, bfree, bsize } = statfsSync(this.folder);
      const bytes = Math.max((blocks - bfree) * bsize + mebibytes * MEBIBYTE, bsize);
      try {
        return asRoot("mount", "-o", `remount,size=${bytes}`, this.folder);
      } catch (error) {
        // It cannot shrink below what is in use, which may have grown since.
        if (statfsSync(this.folder).bfree === bfree) throw error;
      }
    }
  }

  unmount() {
    asRoot("umount", "--lazy", this.folder);
  }
}
