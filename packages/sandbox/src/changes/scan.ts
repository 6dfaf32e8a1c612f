import { chmodSync, lstatSync, type Stats } from "node:fs";
import { pace } from "../pace.ts";
import { statIfThere } from "../paths.ts";
import { type BytePath, bytesOf, type Change, type Entry, type Fingerprint, isGitObject, sameEntry } from "./change.ts";
import type { Contents } from "./contents.ts";
import { anchored, entryOf, fingerprint } from "./disk.ts";
import { type Layer, namesIn } from "./layer.ts";

export interface ScanRequest {
  layers: Layer[];
  contents: Contents;
  /** When the action's view of the workspace was fixed. */
  startedAt: number;
  /** Mount points that bubblewrap may have made. */
  masked: Set<BytePath>;
  /** Files that have reached the workspace already. */
  kept: Set<BytePath>;
  /** How much new content is allowed, and how much old content is kept. */
  newBytes: number;
  oldBytes: number;
}

export interface Scan {
  /** Every folder comes before what it holds. */
  changes: Change[];
  /** The changed paths that someone else changed too while the action ran. */
  contested: BytePath[];
  /** False when the old contents were too large to keep. */
  undoable: boolean;
}

export class TooMuchWritten extends Error {}

/** Each entry counts for this much at least, so that a flood of empty files meets the limit too. */
const ENTRY_BYTES = 4096;
const SET_ID_BITS = 0o6000;

const isWhiteout = (stats: Stats): boolean => stats.isCharacterDevice() && stats.rdev === 0;
const isOpenToOwner = ({ mode }: { mode: number }): boolean => (mode & 0o700) === 0o700;

/** Compares what an action left in its layers with the real folders, and stores the contents that differ. */
export async function scanLayers(request: ScanRequest): Promise<Scan> {
  const scanner = new Scanner(request);
  for (const layer of request.layers) await scanner.visit(layer, "", true);
  return scanner.scan;
}

class Scanner {
  readonly scan: Scan = { changes: [], contested: [], undoable: true };
  readonly #request: ScanRequest;
  #newBytes = 0;
  #oldBytes = 0;

  constructor(request: ScanRequest) {
    this.#request = request;
  }

  /** `inRealFolder` is false below a folder that is new, where the real path might lead through a link. */
  async visit(layer: Layer, path: BytePath, inRealFolder: boolean): Promise<void> {
    await pace();
    const real = layer.real + path;
    const source = bytesOf(layer.written + path);
    const stats = lstatSync(source);
    if (layer.isUntouched(path, stats) || this.#request.kept.has(real)) return;
    const old = inRealFolder ? statIfThere(bytesOf(real)) : undefined;
    if (!old && this.#request.masked.has(real)) return;
    if (stats.isDirectory()) return this.#visitFolder(layer, path, stats, old);
    if (isWhiteout(stats) || !(stats.isFile() || stats.isSymbolicLink())) return old && this.#remove(real);

    if (stats.isFile() && !(stats.mode & 0o400)) chmodSync(source, 0o400);
    if (old?.isFile() && stats.isFile() && old.size === stats.size) {
      const [before, after] = [await this.#old(real, fingerprint), await entryOf(source, stats)];
      if (before?.type === "file" && after.type === "file" && before.hash === after.hash) {
        // Git renews the times of objects that it reuses, which is not worth a conflict.
        const retimed = before.modifiedAt !== after.modifiedAt && !real.includes(".git/");
        if (retimed || before.mode !== after.mode) this.#record({ path: real, before, after }, old);
        return;
      }
    }
    this.#countNew(stats.size);
    const after = await entryOf(source, stats, (at) => this.#request.contents.add(at));
    const before = old && (await this.#old(real));
    if (!sameEntry(before, after)) this.#record({ path: real, before, after }, old);
    if (old?.isDirectory()) await this.#removeAll(real, namesIn(real));
  }

  async #visitFolder(layer: Layer, path: BytePath, stats: Stats, old: Stats | undefined): Promise<void> {
    const real = layer.real + path;
    const before = old && (await this.#old(real));
    const after: Entry = { type: "folder", mode: stats.mode & 0o7777 };
    const changed = !sameEntry(before, after);
    if (changed) this.#countNew(0);
    if (changed) this.#record({ path: real, before, after }, old);
    // A shut folder is listed although unchanged, so that it is opened for the changes within it and shut again.
    else if (!isOpenToOwner(after)) this.scan.changes.push({ path: real, before, after });
    const listed = this.scan.changes.length;

    if (!isOpenToOwner(stats)) layer.unlock(path);
    const names = namesIn(layer.written + path).sort();
    const wasFolder = before?.type === "folder";
    if (wasFolder) await this.#removeAll(real, layer.vanished(path, new Set(names)));
    for (const name of names) await this.visit(layer, `${path}/${name}`, wasFolder);
    if (!changed && !isOpenToOwner(after) && this.scan.changes.length === listed) this.scan.changes.pop();
  }

  async #removeAll(folder: BytePath, names: BytePath[]): Promise<void> {
    for (const name of names.sort()) await this.#remove(`${folder}/${name}`);
  }

  async #remove(path: BytePath): Promise<void> {
    const before = await this.#old(path);
    if (!before) return;
    this.#record({ path, before }, statIfThere(bytesOf(path)));
    if (before.type === "folder") await this.#removeAll(path, namesIn(path));
  }

  #old(path: BytePath, read?: (at: Buffer) => Promise<Fingerprint>): Promise<Entry | undefined> {
    return anchored(path, async (at) => {
      const stats = at && statIfThere(at);
      if (!at || !stats) return undefined;
      const entry = await entryOf(at, stats, read ?? ((file) => this.#keepOld(file, stats.size)));
      return { ...entry, owner: [stats.uid, stats.gid] };
    });
  }

  #keepOld(file: Buffer, size: number): Promise<Fingerprint> {
    this.#oldBytes += size;
    this.scan.undoable &&= this.#oldBytes <= this.#request.oldBytes;
    return this.scan.undoable ? this.#request.contents.add(file) : fingerprint(file);
  }

  #countNew(size: number): void {
    this.#newBytes += Math.max(size, ENTRY_BYTES);
    if (this.#newBytes > this.#request.newBytes) throw new TooMuchWritten();
  }

  #record(change: Change, old: Stats | undefined): void {
    // Outside the sandbox, such a file would run with the executor's rights for whoever starts it.
    if (change.after?.type === "file") change.after.mode &= ~SET_ID_BITS;
    this.scan.changes.push(change);
    if (old && old.ctimeMs > this.#request.startedAt && !isGitObject(change.path))
      this.scan.contested.push(change.path);
  }
}
