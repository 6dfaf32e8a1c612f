import { type Dirent, readdirSync } from "node:fs";
import { pace } from "../pace.ts";
import { SETTLED_MS, statIfThere } from "../paths.ts";

/** Other people's code, whose certificates and test keys are public and needed. */
const SKIPPED = new Set([".git", "node_modules", "site-packages", "__pycache__"]);

export interface Listing {
  changedAt?: number;
  secrets: string[];
  folders: string[];
}

export interface Bounds {
  depth?: number;
  /** How many folders are searched, the shallowest first. */
  folders?: number;
}

/** Finds secret files by name. After the first search, only folders that have changed are read again. */
export class SecretFinder {
  /** For each root, its folders as they were last read. It can be stored, and given to a later finder. */
  readonly known: Record<string, Record<string, Listing>>;
  /** How many folders have had to be read. */
  reads = 0;
  readonly #isSecretPath: (path: string) => boolean;

  constructor(isSecretPath: (path: string) => boolean, known: SecretFinder["known"] = {}) {
    this.#isSecretPath = isSecretPath;
    this.known = known;
  }

  async find(root: string, { depth = Infinity, folders = Infinity }: Bounds = {}): Promise<string[]> {
    const listings: Record<string, Listing> = {};
    const queue = [{ path: root, left: depth }];
    for (const [index, { path, left }] of queue.entries()) {
      if (index === folders) break;
      if (index % 64 === 0) await pace();
      const listing = this.#list(path, this.known[root]?.[path]);
      if (listing) listings[path] = listing;
      if (left > 1) for (const name of listing?.folders ?? []) queue.push({ path: `${path}/${name}`, left: left - 1 });
    }
    this.known[root] = listings;
    return Object.values(listings).flatMap(({ secrets }) => secrets);
  }

  #list(folder: string, previous: Listing | undefined): Listing | undefined {
    let entries: Dirent[];
    let changedAt: number | undefined;
    try {
      changedAt = statIfThere(folder)?.ctimeMs;
      if (changedAt === undefined) return undefined;
      if (changedAt === previous?.changedAt) return previous;
      if (Date.now() - changedAt < SETTLED_MS) changedAt = undefined;
      entries = readdirSync(folder, { withFileTypes: true });
    } catch {
      // A folder that cannot be searched is hidden whole.
      return { secrets: [folder], folders: [] };
    }
    this.reads++;
    const listing: Listing = { changedAt, secrets: [], folders: [] };
    for (const entry of entries) {
      const path = `${folder}/${entry.name}`;
      if (!entry.isDirectory()) {
        if (this.#isSecretPath(path)) listing.secrets.push(path);
      } else if (!SKIPPED.has(entry.name)) listing.folders.push(entry.name);
    }
    return listing;
  }
}
