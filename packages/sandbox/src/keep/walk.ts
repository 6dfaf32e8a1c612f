import { lstatSync, type Stats } from "node:fs";
import { type BytePath, bytesOf } from "../changes/change.ts";
import { onDisk } from "../changes/contents.ts";
import { namesIn } from "../changes/layer.ts";
import { PARTIAL } from "../changes/transition.ts";
import { pace } from "../pace.ts";
import { errorCode, isMissing } from "../paths.ts";
import { isRebuildable } from "./rebuildable.ts";

/** How much of one folder is saved. */
export interface Budget {
  bytes: number;
  fileBytes: number;
  entries: number;
}

/** A path whose contents are not saved. */
export interface Unwatched {
  why: "rebuildable" | "too large" | "unreadable";
  /** Its inode and birth time, which tell it from another that takes its name. */
  identity: string;
  since: number;
}

export interface Walk {
  found: Map<BytePath, Stats>;
  unwatched: Record<BytePath, Unwatched>;
}

interface Node {
  path: BytePath;
  stats: Stats;
  children: Node[];
  bytes: number;
  entries: number;
}

/** A folder that was too large is not counted again before this. */
const RECOUNT_MS = 600_000;
/** Once a walk has seen several budgets' worth of entries, only folders this small are still counted to the end. */
const SMALL_FOLDER = 2000;
const MOST_SHED = 100;

const identityOf = (stats: Stats): string => `${stats.ino} ${stats.birthtimeMs}`;
export const isDenied = (error: unknown): boolean => ["EACCES", "EPERM"].includes(errorCode(error) ?? "");

class Walker {
  readonly unwatched: Walk["unwatched"] = {};
  readonly #budget: Budget;
  readonly #earlier: Walk["unwatched"];
  readonly #excluded: BytePath;
  #visited = 0;

  constructor(budget: Budget, earlier: Walk["unwatched"], excluded: BytePath) {
    this.#budget = budget;
    this.#earlier = earlier;
    this.#excluded = excluded;
  }

  leave({ path, stats }: Node, why: Unwatched["why"], since = Date.now()): undefined {
    this.unwatched[path] = { why, identity: identityOf(stats), since };
  }

  /** Nothing, for what is gone, cannot be made again (a socket) or is left unwatched. */
  nodeAt(path: BytePath): Node | undefined {
    let stats: Stats;
    try {
      stats = lstatSync(bytesOf(path));
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
    this.#visited++;
    const node = { path, stats, children: [], bytes: stats.isFile() ? onDisk(stats.size) : 0, entries: 1 };
    if (stats.isFile()) return stats.size > this.#budget.fileBytes ? this.leave(node, "too large") : node;
    return (stats.isDirectory() || stats.isSymbolicLink()) && path !== this.#excluded ? node : undefined;
  }

  async fill(folder: Node, isRoot = false): Promise<Node | undefined> {
    const { path, stats } = folder;
    const known = this.#earlier[path];
    // A lock file that has gone does not turn the packages beside it into someone's work.
    const stillHolds =
      known?.why === "rebuildable" || (known?.why === "too large" && Date.now() - known.since < RECOUNT_MS);
    if (known && stillHolds && known.identity === identityOf(stats)) return this.leave(folder, known.why, known.since);
    try {
      await pace();
      const names = namesIn(path);
      if (!isRoot && isRebuildable(path, names)) return this.leave(folder, "rebuildable");
      for (const name of names) {
        let child = name === PARTIAL ? undefined : this.nodeAt(`${path}/${name}`);
        if (child?.stats.isDirectory()) child = await this.fill(child);
        if (!child) continue;
        folder.children.push(child);
        folder.bytes += child.bytes;
        folder.entries += child.entries;
        const room = this.#visited > 3 * this.#budget.entries ? SMALL_FOLDER : this.#budget.entries;
        if (folder.entries > (isRoot ? 4 * this.#budget.entries : room)) return this.leave(folder, "too large");
      }
      return folder;
    } catch (error) {
      if (isMissing(error)) return undefined;
      if (isDenied(error)) return this.leave(folder, "unreadable");
      throw error;
    }
  }

  /** Leaves out the heaviest parts, each as deep down as still makes a difference, until the rest fits. */
  shed(root: Node): Node | undefined {
    const { bytes, entries } = this.#budget;
    for (let count = 0; root.bytes > bytes || root.entries > entries; count++) {
      const weight = root.bytes > bytes ? "bytes" : "entries";
      const heaviestIn = ({ children }: Node): Node | undefined =>
        children.reduce<Node | undefined>((a, b) => (a && a[weight] >= b[weight] ? a : b), undefined);
      const above = [root];
      let part = heaviestIn(root);
      if (!part || count === MOST_SHED) return this.leave(root, "too large");
      for (let inner = heaviestIn(part); inner && 2 * inner[weight] >= part[weight]; inner = heaviestIn(part)) {
        above.push(part);
        part = inner;
      }
      for (const folder of above) {
        folder.bytes -= part.bytes;
        folder.entries -= part.entries;
        folder.children = folder.children.filter((child) => child !== part);
      }
      this.leave(part, "too large");
    }
    return root;
  }
}

/** What stands at and below `root`, each folder before what it holds. It reads no file's content. */
export async function walk(
  root: BytePath,
  budget: Budget,
  earlier: Walk["unwatched"],
  excluded: BytePath,
): Promise<Walk> {
  const walker = new Walker(budget, earlier, excluded);
  let top = walker.nodeAt(root);
  if (top?.stats.isDirectory()) top = await walker.fill(top, true);
  top &&= walker.shed(top);
  const nodes = top ? [top] : [];
  for (const { children } of nodes) for (const child of children) nodes.push(child);
  return { found: new Map(nodes.map(({ path, stats }) => [path, stats])), unwatched: walker.unwatched };
}
