import { existsSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { canonicalJson, HoldpointError, messageOf, sha256 } from "#protocol";
import {
  type BytePath,
  type Change,
  chunksOf,
  type Entry,
  readablePath,
  reversed,
  withoutNewObjects,
} from "./change.ts";
import { changedMeanwhile, findConflicts, namePaths } from "./conflicts.ts";
import type { Contents } from "./contents.ts";
import { besidesSharing, foldersFound } from "./shared-folders.ts";
import { flush, type Manifest, type Shelf } from "./shelves.ts";
import type { ChangeStore } from "./store.ts";
import { stillSafe, transition } from "./transition.ts";

const FLUSHED_AT_ONCE = 32;

export interface ChangeSet {
  id: string;
  workspace: string;
  changes: Change[];
  undoable: boolean;
  /** The folders that it was to create, and that were there by the time it was applied. */
  found?: BytePath[];
}

/** What is left of a set that has been undone, which tells it from one that has expired. */
interface Receipt extends Manifest {
  skipped: string[];
}

export interface Recovery {
  id: string;
  finished: "apply" | "undo";
  /** Paths that were edited after the crash, and so were left alone. */
  skipped: string[];
  /** Why it could not be finished, if so. It is tried again at the next start. */
  problem?: string;
}

/** It names the changes, whatever chunks hold their contents. */
export function changeSetDigest({ workspace, changes }: ChangeSet): string {
  const bare = (entry?: Entry): Entry | undefined => (entry?.type === "file" ? { ...entry, chunks: undefined } : entry);
  const named = changes.map(({ path, before, after }) => ({ path, before: bare(before), after: bare(after) }));
  return sha256(canonicalJson({ workspace, changes: named }));
}

const undoing = (changes: Change[]): Change[] => reversed(withoutNewObjects(changes));

/** Takes the executor's change sets from rehearsal to the workspace and back, each whole or not at all. */
export class Journal {
  readonly store: ChangeStore;

  constructor(store: ChangeStore) {
    this.store = store;
  }

  /** Stores the change set that `fill` makes, unless it is empty. Nothing is applied. */
  hold<Filled extends ChangeSet>(id: string, fill: (contents: Contents) => Promise<Filled>): Promise<Filled> {
    const work = async (): Promise<Filled> => {
      const filled = await fill(this.store.contents);
      const set: ChangeSet = { id, workspace: filled.workspace, changes: filled.changes, undoable: filled.undoable };
      if (set.changes.length > 0) this.store.add("held", id, set);
      return filled;
    };
    return this.store.withinRoom(() => this.store.using(work));
  }

  /** None, for a set that is no longer kept. */
  changesOf(id: string): Change[] {
    return this.store.shelves.read<ChangeSet>("applied", id)?.changes ?? [];
  }

  async discard(id: string): Promise<void> {
    this.store.shelves.remove("held", id);
  }

  /** `digest` is that of the set that was judged. */
  async apply(id: string, digest: string): Promise<void> {
    const set = this.store.shelves.read<ChangeSet>("held", id);
    if (!set || changeSetDigest(set) !== digest) {
      const message = "Nothing was applied, because the executor no longer holds the rehearsed changes.";
      throw new HoldpointError("not_found", `${message} Propose the action again.`);
    }
    const { workspace, changes } = set;
    // The disk works while the lock is being taken.
    const flushed = this.#flush(set);
    flushed.catch(() => {});
    const work = async (): Promise<void> => {
      const [conflicts] = await Promise.all([findConflicts(changes, workspace, this.store), flushed]);
      if (conflicts.length > 0) throw changedMeanwhile(conflicts, workspace);
      this.store.needRoomFor("Nothing was applied. Writing its changes", workspace, changes);
      await this.#noteFound(set);
      await this.#journalled(id, ["held", "applying"], changes);
      this.#finish("applying", set);
    };
    await this.store.withinRoom(() => this.#working("held", id, work).finally(() => this.discard(id)));
  }

  /**
   * It can be repeated: that finishes an undo that a crash cut short, and succeeds for one that is complete.
   * Returns the paths that were edited after such a crash, and so were left alone.
   */
  undo(id: string): Promise<string[]> {
    const { shelves } = this.store;
    return this.store.changingFiles(async () => {
      const cutShort = shelves.read<ChangeSet>("undoing", id);
      if (cutShort) return this.#carryOn("undoing", cutShort);
      const done = shelves.read<Receipt>("undone", id);
      if (done) return done.skipped;
      const set = shelves.read<ChangeSet>("applied", id);
      if (!set) throw notKept();
      const changes = undoing(set.changes);
      const conflicts = besidesSharing(await findConflicts(changes, set.workspace, this.store), set, shelves);
      if (conflicts.length > 0) {
        const message = `Undoing it would overwrite later edits to ${namePaths(conflicts, set.workspace)}.`;
        throw new HoldpointError("conflict", `${message} Undo the later actions first, or take those edits back.`);
      }
      this.store.needRoomFor("Undoing it", set.workspace, changes);
      await this.#journalled(id, ["applied", "undoing"], changes);
      this.#finish("undoing", set);
      return [];
    });
  }

  /** Brings the store up to date, and finishes each apply and undo that a crash has cut short. */
  async recover(): Promise<Recovery[]> {
    const { shelves } = this.store;
    await this.store.migrate();
    const recoveries: Recovery[] = [];
    for (const shelf of ["applying", "undoing"] as const) {
      for (const id of shelves.list(shelf)) {
        const finished = shelf === "applying" ? "apply" : "undo";
        try {
          recoveries.push({ id, finished, skipped: await this.#resume(shelf, id) });
        } catch (error) {
          // Another executor was still at it, and has finished.
          if (!existsSync(shelves.pathOf(shelf, id))) continue;
          recoveries.push({ id, finished, skipped: [], problem: messageOf(error) });
        }
      }
    }
    return recoveries;
  }

  async #flush({ id, changes }: ChangeSet): Promise<void> {
    const { shelves, contents } = this.store;
    const files = [shelves.pathOf("held", id), ...chunksOf(changes).map((name) => contents.pathOf(name))];
    const left = [...new Set([...files, ...files.map(dirname)])];
    while (left.length > 0) await Promise.all(left.splice(-FLUSHED_AT_ONCE).map(flush));
  }

  async #noteFound(set: ChangeSet): Promise<void> {
    const noted: ChangeSet = { ...set, found: foldersFound(set.changes) };
    if (!noted.found?.length) return;
    this.store.shelves.write("held", set.id, noted);
    await flush(this.store.shelves.pathOf("held", set.id));
  }

  async #resume(shelf: "applying" | "undoing", id: string): Promise<string[]> {
    const set = this.store.shelves.read<ChangeSet>(shelf, id);
    if (!set) throw new Error("its manifest is missing");
    return this.#working(shelf, id, () => this.#carryOn(shelf, set));
  }

  async #carryOn(shelf: "applying" | "undoing", set: ChangeSet): Promise<string[]> {
    const { safe, skipped } = await stillSafe(shelf === "applying" ? set.changes : undoing(set.changes));
    await transition(safe, this.store.contents);
    const names = skipped.map(readablePath);
    this.#finish(shelf, set, names);
    return names;
  }

  /** Runs `work` under the lock, if the set is still on its shelf by then. */
  #working<Value>(shelf: Shelf, id: string, work: () => Promise<Value>): Promise<Value> {
    return this.store.changingFiles(async () => {
      if (!existsSync(this.store.shelves.pathOf(shelf, id))) throw notKept();
      return work();
    });
  }

  async #journalled(id: string, [from, to]: [Shelf, Shelf], changes: Change[]): Promise<void> {
    const { shelves, contents } = this.store;
    shelves.move(id, from, to);
    await flush(dirname(shelves.pathOf(to, id)));
    try {
      await transition(changes, contents);
    } catch (error) {
      // Should this fail too, the set stays in the journal and the next start finishes it.
      await transition((await stillSafe(reversed(changes))).safe, contents);
      shelves.move(id, to, from);
      const cause = messageOf(error).replace(/\/proc\/self\/fd\/\d+\//g, "");
      const message = `The workspace could not be changed (${cause}), and is as it was. Mend that and try again.`;
      throw new HoldpointError("conflict", message, { cause: error });
    }
  }

  #finish(shelf: "applying" | "undoing", { id, undoable }: ChangeSet, skipped: string[] = []): void {
    const { shelves } = this.store;
    const receipt: Receipt = { changes: [], skipped };
    if (shelf === "undoing") shelves.write("undone", id, receipt);
    if (shelf === "applying" && undoable) {
      utimesSync(shelves.pathOf(shelf, id), new Date(), new Date());
      shelves.move(id, shelf, "applied");
    } else shelves.remove(shelf, id);
  }
}

function notKept(): HoldpointError {
  const message = "The executor keeps no undo data for it: it was too large, has expired, or was undone long ago.";
  return new HoldpointError("not_found", `${message} The policy's execution.undo sets the limits.`);
}
