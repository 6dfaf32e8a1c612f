import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NoRoom, needRoom, shareDisk } from "../free-space.ts";
import type { UndoLimits } from "../limits.ts";
import { withLock, withSharedLock } from "../lock.ts";
import { statIfThere } from "../paths.ts";
import type { Change } from "./change.ts";
import type { Cipher } from "./cipher.ts";
import { Contents, onDisk } from "./contents.ts";
import { migrate } from "./migrate.ts";
import { prune } from "./prune.ts";
import { type Manifest, type Shelf, Shelves } from "./shelves.ts";
import { peakGrowth } from "./transition.ts";

/** Pruning reads the whole store, so it leaves this share of the cap free and waits until that has been used. */
const SLACK = 1 / 16;
const LONGEST_WAIT_MS = 3_600_000;
const UNLIMITED: UndoLimits = { bytes: Number.POSITIVE_INFINITY, seconds: Number.POSITIVE_INFINITY };

/** What the executor and the hooks keep of files: manifests, and the contents that they name. */
export class ChangeStore {
  readonly shelves: Shelves;
  readonly contents: Contents;
  readonly #cipher: Cipher;

  constructor(folder: string, cipher: Cipher) {
    this.shelves = new Shelves(folder, cipher);
    this.contents = new Contents(join(folder, "contents"), cipher);
    this.#cipher = cipher;
  }

  /** Nothing is pruned while `work` runs, so what it adds stays until a manifest names it. */
  using<Value>(work: () => Promise<Value>): Promise<Value> {
    return withSharedLock(this.pathOf("contents.lock"), async () => {
      try {
        return await work();
      } finally {
        if (this.contents.addedBytes > 0) appendFileSync(this.pathOf("growth"), `${this.contents.addedBytes}\n`);
        this.contents.addedBytes = 0;
      }
    });
  }

  /** Where `work` fails for lack of room, what it has added is removed at once. Not for use under the store's locks. */
  async withinRoom<Value>(work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof NoRoom) await this.#alone(() => prune(this.shelves, this.contents, UNLIMITED));
      throw error;
    }
  }

  /** Throws `NoRoom` if making these changes in a workspace on the store's disk would go below the floor. */
  needRoomFor(what: string, workspace: string, changes: Change[]): void {
    const { folder } = this.shelves;
    if (statIfThere(workspace) && shareDisk(folder, workspace)) needRoom(folder, what, peakGrowth(changes));
  }

  /** One lock serves all workspaces, since linked worktrees and shared folders make them overlap. */
  changingFiles<Value>(work: () => Promise<Value>): Promise<Value> {
    return withLock(this.pathOf("lock"), work);
  }

  add(shelf: Shelf, id: string, manifest: Manifest): void {
    this.contents.addedBytes += onDisk(this.shelves.write(shelf, id, manifest));
  }

  migrate(): Promise<void> {
    return this.#alone(() => migrate(this.shelves, this.contents, this.#cipher));
  }

  prune(limits: UndoLimits): Promise<void> {
    return this.#alone(async () => {
      await prune(this.shelves, this.contents, { ...limits, bytes: limits.bytes * (1 - SLACK) });
      for (const name of ["growth", "pruned"]) writeFileSync(this.pathOf(name), "");
    });
  }

  async pruneIfDue(limits: UndoLimits): Promise<void> {
    const lines = statIfThere(this.pathOf("growth")) ? readFileSync(this.pathOf("growth"), "utf8").split("\n") : [];
    const growth = lines.reduce((sum, line) => sum + Number(line), 0);
    const waited = Date.now() - (statIfThere(this.pathOf("pruned"))?.mtimeMs ?? 0);
    if (growth > limits.bytes * SLACK || waited > Math.min(LONGEST_WAIT_MS, limits.seconds * 1000 * SLACK))
      await this.prune(limits);
  }

  pathOf(name: string): string {
    return join(this.shelves.folder, name);
  }

  #alone(work: () => Promise<void>): Promise<void> {
    return this.changingFiles(() => withLock(this.pathOf("contents.lock"), work));
  }
}
