import { type Dirent, readdirSync } from "node:fs";
import { pace } from "../pace.ts";
import { statIfThere } from "../paths.ts";

/** Other people's code, whose certificates and test keys are public and needed. */
const SKIPPED = new Set([".git", "node_modules", "site-packages", "__pycache__"]);

/** File times advance in ticks, so a folder that changed this recently may change again unnoticed. */
const SETTLED_MS = 20;

interface Listing {
  changedAt?: number;
  secrets: string[];
  folders: Map<string, Listing | undefined>;
}

/** Finds secret files by name. After the first search, only folders that have changed are read again. */
export class SecretFinder {
  readonly #isSecretPath: (path: string) => boolean;
  readonly #known = new Map<string, Listing | undefined>();

  constructor(isSecretPath: (path: string) => boolean) {
    this.#isSecretPath = isSecretPath;
  }

  async find(root: string, depth = Number.POSITIVE_INFINITY): Promise<string[]> {
    const found: string[] = [];
    const queue = [{ path: root, siblings: this.#known, depth }];
    for (const [index, { path, siblings, depth: left }] of queue.entries()) {
      const listing = this.#list(path, siblings.get(path));
      siblings.set(path, listing);
      if (index % 64 === 0) await pace();
      if (!listing) continue;
      for (const secret of listing.secrets) found.push(secret);
      if (left <= 1) continue;
      for (const folder of listing.folders.keys())
        queue.push({ path: folder, siblings: listing.folders, depth: left - 1 });
    }
    return found;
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
      return { secrets: [folder], folders: new Map() };
    }
    const listing: Listing = { changedAt, secrets: [], folders: new Map() };
    for (const entry of entries) {
      const path = `${folder}/${entry.name}`;
      if (!entry.isDirectory()) {
        if (this.#isSecretPath(path)) listing.secrets.push(path);
      } else if (!SKIPPED.has(entry.name)) listing.folders.set(path, previous?.folders.get(path));
    }
    return listing;
  }
}
