import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { canonicalJson, HoldpointError, messageOf, sha256 } from "#protocol";
import type { UndoLimits } from "../limits.ts";
import { withLock } from "../lock.ts";
import { isMissing, statIfThere } from "../paths.ts";
import { removeTree } from "../remove.ts";
import { type Change, isGitObject, readablePath, reversed } from "./change.ts";
import { changedMeanwhile, findConflicts, namePaths } from "./conflicts.ts";
import { type Cipher, Pack, type PackIndex } from "./pack.ts";
import { stillSafe, transition } from "./transition.ts";

const STORE_VERSION = 1;
/** A held set is discarded when its proposal ends. This clears those whose proposal never heard of them. */
const LONGEST_HELD_MS = 31 * 86_400_000;

/** A change set is a folder, and the shelf that it stands on is its state. Moving it is the journal's one write. */
const SHELVES = ["held", "applying", "applied", "undoing"] as const;
type Shelf = (typeof SHELVES)[number];

export interface ChangeSet {
  id: string;
  workspace: string;
  changes: Change[];
  undoable: boolean;
}

interface Manifest extends ChangeSet {
  version: number;
  index: PackIndex;
}

export interface Recovery {
  id: string;
  finished: "apply" | "undo";
  /** Paths that were edited after the crash, and so were left alone. */
  skipped: string[];
  /** Why it could not be finished, if so. It is tried again at the next start. */
  problem?: string;
}

export function changeSetDigest({ workspace, changes }: ChangeSet): string {
  return sha256(canonicalJson({ workspace, changes }));
}

/** Keeps change sets, encrypted, from rehearsal until they are too old to undo. */
export class ChangeStore {
  readonly #folder: string;
  readonly #cipher: Cipher;

  constructor(folder: string, cipher: Cipher) {
    this.#folder = folder;
    this.#cipher = cipher;
    for (const shelf of SHELVES) mkdirSync(join(folder, shelf), { recursive: true, mode: 0o700 });
  }

  /** Stores the change set that `fill` makes, unless it is empty. Nothing is applied. */
  async hold<Filled extends ChangeSet>(id: string, fill: (pack: Pack) => Promise<Filled>): Promise<Filled> {
    const folder = this.#place("held", id);
    mkdirSync(folder);
    const pack = new Pack(join(folder, "contents"), this.#cipher);
    try {
      const filled = await fill(pack);
      const { workspace, changes, undoable } = filled;
      const manifest: Manifest = { version: STORE_VERSION, id, workspace, changes, undoable, index: pack.index };
      if (changes.length === 0) await removeTree(folder);
      else writeFileSync(join(folder, "manifest"), this.#cipher.encrypt(Buffer.from(JSON.stringify(manifest))));
      return filled;
    } catch (error) {
      await removeTree(folder);
      throw error;
    } finally {
      pack.close();
    }
  }

  discard(id: string): Promise<void> {
    return removeTree(this.#place("held", id));
  }

  /** Applies a held change set whole, or not at all. `digest` is that of the set that was judged. */
  async apply(id: string, digest: string): Promise<void> {
    const manifest = this.#read("held", id);
    if (!manifest || changeSetDigest(manifest) !== digest) {
      const message = "Nothing was applied, because the executor no longer holds the rehearsed changes.";
      throw new HoldpointError("not_found", `${message} Propose the action again.`);
    }
    const { workspace, changes } = manifest;
    const folder = this.#place("held", id);
    // The disk works while the lock is being taken.
    const flushed = Promise.all([join(folder, "contents"), join(folder, "manifest"), folder].map(flush));
    flushed.catch(() => {});
    await this.#working("held", manifest, async (pack) => {
      const [conflicts] = await Promise.all([findConflicts(changes, { workspace, pack, scratch: folder }), flushed]);
      if (conflicts.length > 0) throw changedMeanwhile(conflicts, workspace);
      await this.#journalled(id, ["held", "applying"], changes, pack);
      await this.#finish("applying", manifest);
    }).finally(() => this.discard(id));
  }

  /** Takes back an applied change set whole, or not at all. Returns what it took back. */
  async undo(id: string): Promise<Change[]> {
    const manifest = this.#read("applied", id);
    if (!manifest) throw notKept();
    const { workspace } = manifest;
    const changes = undoing(manifest.changes);
    await this.#working("applied", manifest, async (pack) => {
      const conflicts = await findConflicts(changes, { workspace, pack, scratch: this.#place("applied", id) });
      if (conflicts.length > 0) {
        const message = `Undoing it would overwrite later edits to ${namePaths(conflicts, workspace)}.`;
        throw new HoldpointError("conflict", `${message} Undo the later actions first, or take those edits back.`);
      }
      await this.#journalled(id, ["applied", "undoing"], changes, pack);
      await this.#finish("undoing", manifest);
    });
    return manifest.changes;
  }

  /** Finishes each apply and undo that a crash has cut short. */
  async recover(): Promise<Recovery[]> {
    const recoveries: Recovery[] = [];
    for (const shelf of ["applying", "undoing"] as const) {
      for (const id of this.list(shelf)) {
        const finished = shelf === "applying" ? "apply" : "undo";
        try {
          recoveries.push({ id, finished, skipped: await this.#resume(shelf, id) });
        } catch (error) {
          // Another executor was still at it, and has finished.
          if (!existsSync(this.#place(shelf, id))) continue;
          recoveries.push({ id, finished, skipped: [], problem: messageOf(error) });
        }
      }
    }
    return recoveries;
  }

  /** Drops undo data that is too old, and then the oldest until the rest fits. */
  async prune(limits: UndoLimits): Promise<void> {
    for (const id of this.list("held")) {
      if (Date.now() - (statIfThere(this.#place("held", id))?.mtimeMs ?? 0) > LONGEST_HELD_MS) await this.discard(id);
    }
    const kept = this.list("applied").map((id) => {
      const folder = this.#place("applied", id);
      const sizes = ["contents", "manifest"].map((name) => statIfThere(join(folder, name))?.size ?? 0);
      const appliedAt = statIfThere(join(folder, "manifest"))?.mtimeMs ?? 0;
      return { folder, appliedAt, bytes: sizes.reduce((sum, size) => sum + size) };
    });
    let total = 0;
    for (const [rank, { folder, appliedAt, bytes }] of kept.sort((a, b) => b.appliedAt - a.appliedAt).entries()) {
      total += bytes;
      const tooOld = Date.now() - appliedAt > limits.seconds * 1000;
      // The newest set holds new contents too, and was promised to be undoable by the size of its old ones.
      if (tooOld || (rank > 0 && total > limits.bytes)) await removeTree(folder);
    }
  }

  list(shelf: Shelf): string[] {
    return readdirSync(join(this.#folder, shelf)).map(decodeURIComponent);
  }

  async #resume(shelf: "applying" | "undoing", id: string): Promise<string[]> {
    const manifest = this.#read(shelf, id);
    if (!manifest) throw new Error("its manifest is missing");
    return this.#working(shelf, manifest, async (pack) => {
      const { safe, skipped } = await stillSafe(shelf === "applying" ? manifest.changes : undoing(manifest.changes));
      await transition(safe, pack);
      await this.#finish(shelf, manifest);
      return skipped.map(readablePath);
    });
  }

  /** Runs `work` under the lock, if the set is still on its shelf by then. */
  #working<Value>(shelf: Shelf, manifest: Manifest, work: (pack: Pack) => Promise<Value>): Promise<Value> {
    // One lock serves all workspaces, since linked worktrees and shared folders make them overlap.
    return withLock(join(this.#folder, "lock"), async () => {
      const contents = join(this.#place(shelf, manifest.id), "contents");
      if (!existsSync(contents)) throw notKept();
      const pack = new Pack(contents, this.#cipher, manifest.index);
      return work(pack).finally(() => pack.close());
    });
  }

  async #journalled(id: string, [from, to]: [Shelf, Shelf], changes: Change[], pack: Pack): Promise<void> {
    renameSync(this.#place(from, id), this.#place(to, id));
    await flush(join(this.#folder, to));
    try {
      await transition(changes, pack);
    } catch (error) {
      // Should this fail too, the set stays in the journal and the next start finishes it.
      await transition((await stillSafe(reversed(changes))).safe, pack);
      renameSync(this.#place(to, id), this.#place(from, id));
      const cause = messageOf(error).replace(/\/proc\/self\/fd\/\d+\//g, "");
      const message = `The workspace could not be changed (${cause}), and is as it was. Mend that and try again.`;
      throw new HoldpointError("conflict", message, { cause: error });
    }
  }

  async #finish(shelf: "applying" | "undoing", { id, undoable }: Manifest): Promise<void> {
    const keep = shelf === "applying" && undoable;
    // It leaves the journal in one step. A crash after that leaves only litter among the held sets.
    const next = this.#place(keep ? "applied" : "held", id);
    utimesSync(join(this.#place(shelf, id), "manifest"), new Date(), new Date());
    renameSync(this.#place(shelf, id), next);
    if (!keep) await removeTree(next);
  }

  #read(shelf: Shelf, id: string): Manifest | undefined {
    let sealed: Buffer;
    try {
      sealed = readFileSync(join(this.#place(shelf, id), "manifest"));
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
    const manifest: Manifest = JSON.parse(this.#cipher.decrypt(sealed).toString());
    if (manifest.version === STORE_VERSION) return manifest;
    throw new HoldpointError("conflict", "These changes were stored by another version of Holdpoint. Use that one.");
  }

  #place(shelf: Shelf, id: string): string {
    return join(this.#folder, shelf, encodeURIComponent(id).replaceAll(".", "%2E"));
  }
}

/** New git objects stay, since later commits may use them, unless the whole repository goes. */
function undoing(changes: Change[]): Change[] {
  const newStores = changes.filter(({ path, before }) => !before && path.endsWith(".git/objects"));
  const stays = ({ path, before }: Change): boolean =>
    !before && isGitObject(path) && !newStores.some((store) => path.startsWith(store.path));
  return reversed(changes.filter((change) => !stays(change)));
}

function notKept(): HoldpointError {
  const message = "The executor keeps no undo data for it: it was undone already, was too large, or has expired.";
  return new HoldpointError("not_found", `${message} The policy's execution.undo sets the limits.`);
}

async function flush(path: string): Promise<void> {
  const file = await open(path, "r");
  await file.sync().finally(() => file.close());
}
