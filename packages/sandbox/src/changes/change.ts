/**
 * A path's bytes, one character each. Linux file names need not be UTF-8, and one that was
 * decoded and encoded again would name another file.
 */
export type BytePath = string;

export const bytesOf = (path: BytePath): Buffer => Buffer.from(path, "latin1");
export const toBytePath = (path: string): BytePath => Buffer.from(path).toString("latin1");
export const readablePath = (path: BytePath): string => bytesOf(path).toString();

export interface Fingerprint {
  size: number;
  /** The ids that git gives this content, under its SHA-256 and its SHA-1 object format. */
  hash: string;
  sha1: string;
  /** Where the store has the content, if it has. */
  chunks?: string[];
}

export type FileEntry = { type: "file"; mode: number; modifiedAt: number } & Fingerprint;

export type Entry = (
  | FileEntry
  | { type: "folder"; mode: number }
  | { type: "link"; target: BytePath }
  | { type: "special" } // A socket, pipe or device. It can be removed, but not made.
) & { owner?: [uid: number, gid: number] };

/** What stood at an absolute path before an action, and what stands there after it. */
export interface Change {
  path: BytePath;
  before?: Entry;
  after?: Entry;
}

export function reversed(changes: Change[]): Change[] {
  return changes.map(({ path, before, after }) => ({ path, before: after, after: before }));
}

export function sameContent(a: Entry | undefined, b: Entry | undefined): boolean {
  if (a?.type === "file" && b?.type === "file") return a.hash === b.hash;
  if (a?.type === "link" && b?.type === "link") return a.target === b.target;
  return a?.type === b?.type;
}

export function modeOf(entry: Entry | undefined): number | undefined {
  return entry && "mode" in entry ? entry.mode : undefined;
}

/** Equal but for times and owners. */
export function sameEntry(a: Entry | undefined, b: Entry | undefined): boolean {
  return sameContent(a, b) && modeOf(a) === modeOf(b);
}

/** Git names an object after its content, so two writers of one never disagree. */
export function isGitObject(path: BytePath): boolean {
  return /\.git\/objects\/[\da-f]{2}(\/[\da-f]{38,62})?$/.test(path);
}

/** What undo takes back. New git objects stay, since later commits may use them, unless the whole repository goes. */
export function withoutNewObjects(changes: Change[]): Change[] {
  const newStores = changes.filter(({ path, before }) => !before && path.endsWith(".git/objects"));
  const stays = ({ path, before }: Change): boolean =>
    !before &&
    (isGitObject(path) || /\.git\/objects\/pack\/./.test(path)) &&
    !newStores.some((store) => path.startsWith(store.path));
  return changes.filter((change) => !stays(change));
}

export function chunksOf(changes: Change[]): string[] {
  const named = (entry?: Entry): string[] => (entry?.type === "file" && entry.chunks) || [];
  return changes.flatMap(({ before, after }) => [...named(before), ...named(after)]);
}
