import type { BigIntStats } from "node:fs";
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import picomatch from "picomatch";
import { type ClassifierSettings, classify, cutShort, type InstructionUse, namespacesIn } from "#effects";
import { type Context, type InstructionFile, type InstructionFormat, sha256, UNBOUND } from "#protocol";
import { codeOf } from "./absence.ts";
import { FORMATS, type Format } from "./instruction-formats.ts";
import { type FileView, pathsBehind } from "./view.ts";

const MOST_ENTRIES = 10_000;
const MOST_LISTED = 100;
/** A larger file is known by its size and the time of its last change, which its owner cannot set. */
const LARGEST_READ = 4 * 1024 * 1024;
/** Characters of text for one action. One that is seldom asked about carries little, since every proposal pays for it. */
const ROOM = { risky: 64 * 1024, everyday: 8 * 1024 };
const SKIPPED_FOLDERS = /^(?:\.git|node_modules|\.terraform|\.?venv|__pycache__)$/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what tells a binary file.
const BINARY = /[\0-\x08\x0e-\x1a\ufffd]/;

const INSTRUCTION_NAME =
  /(?:\.(?:ya?ml|json|toml|hcl|nomad|tfvars|tpl|bicep|lua|graphql|xml|sql|cql|sh|j2|gotmpl)|Dockerfile[\w.]*)$/i;
const CODE: InstructionFormat[] = ["script", "sql", "migrations", "terraform", "makefile", "tasks", "deployment"];

type Describe = (file: Found, mayShow: boolean) => Pick<InstructionFile, "text" | "note">;

interface Found {
  path: string;
  /** Where it leads, as the action sees it. */
  real: string;
  digest: string;
  content?: Buffer;
  /** Each way in which it is read. */
  formats: Set<InstructionFormat>;
}

class TooMany extends Error {}

/** What the action could not open either counts as absent. Its digest still changes if it appears. */
function ifUnreadable(error: unknown): undefined {
  if (/^(?:ENOENT|ENOTDIR|EACCES|EPERM|ELOOP|ENAMETOOLONG)$/.test(String(codeOf(error)))) return undefined;
  throw error;
}

/** Finds and reads the files of one source. */
class Search {
  readonly found = new Map<string, Found>();
  readonly #seen = new Set<string>();
  readonly #view: FileView;
  readonly #workspace: string;
  readonly #cwd: string;
  readonly #checkTime: () => void;

  constructor(view: FileView, workspace: string, cwd: string, checkTime: () => void) {
    this.#view = view;
    this.#workspace = workspace;
    this.#cwd = cwd;
    this.#checkTime = checkTime;
  }

  async add(path: string, name: InstructionFormat): Promise<void> {
    if (!this.#isNew(`${path}#${name}`)) return;
    const format = FORMATS[name];
    const entry = await this.#stat(path);
    if (entry?.stats.isFile()) return this.#addFile(path, name);
    if (entry?.stats.isDirectory()) return this.#addFolder(path, name, format);
    const { base, isGlob } = picomatch.scan(path);
    if (entry || !isGlob || path.split("*").length > 8) return;
    const matches = picomatch(path, { nobrace: true, noextglob: true });
    const depth = path.includes("**") ? Number.POSITIVE_INFINITY : path.slice(base.length).split("/").length - 2;
    for (const each of await this.#below(base, depth)) if (matches(each.path)) await this.add(each.path, name);
  }

  #isNew(key: string): boolean {
    this.#checkTime();
    if (this.#seen.size >= MOST_ENTRIES) throw new TooMany();
    return this.#seen.size < this.#seen.add(key).size;
  }

  async #stat(path: string): Promise<{ at: string; stats: BigIntStats } | undefined> {
    for (const at of pathsBehind(path, this.#view, this.#workspace)) {
      const stats = await stat(at, { bigint: true }).catch(ifUnreadable);
      if (stats) return { at, stats };
    }
    return undefined;
  }

  async #below(folder: string, depth: number): Promise<{ path: string; isFolder: boolean }[]> {
    const at = (await this.#stat(folder))?.at ?? folder;
    const entries = (await readdir(at, { withFileTypes: true }).catch(ifUnreadable)) ?? [];
    const all = [];
    for (const entry of entries.sort((first, second) => (first.name < second.name ? -1 : 1))) {
      const path = join(folder, entry.name);
      const isFolder = entry.isSymbolicLink()
        ? (await this.#stat(path))?.stats.isDirectory() === true
        : entry.isDirectory();
      all.push({ path, isFolder });
      if (depth > 0) this.#isNew(path);
      if (isFolder && depth > 0 && !SKIPPED_FOLDERS.test(entry.name)) all.push(...(await this.#below(path, depth - 1)));
    }
    return all;
  }

  async #addFolder(folder: string, name: InstructionFormat, { members, depth, marker, climbs }: Format): Promise<void> {
    if (marker && !(await this.#stat(join(folder, marker)))) return;
    const files = (await this.#below(folder, depth)).filter(
      ({ path, isFolder }) => !isFolder && members.test(path.slice(folder.length).replace(/^\//, "")),
    );
    for (const { path } of files) await this.add(path, name);
    if (files.length === 0 && climbs) await this.add(dirname(folder), name);
  }

  async #addFile(path: string, name: InstructionFormat): Promise<void> {
    const file = this.found.get(path) ?? (await this.#read(path));
    if (!file) return;
    file.formats.add(name);
    const { content } = file;
    const { references, members } = FORMATS[name];
    // A kustomization's resources name no files, though their words may look like some.
    if (!content || !references || (name === "kustomization" && !members.test(basename(path)))) return;
    for (const [named, format] of await references(content.toString())) {
      if (/^\.?\/*$/.test(named)) continue;
      await this.add(resolve(dirname(path), named), format);
      if (format === "sql") await this.add(resolve(this.#cwd, named), format);
    }
  }

  async #read(path: string): Promise<Found | undefined> {
    const entry = await this.#stat(path);
    if (!entry?.stats.isFile() || /^\/(?:proc|sys|dev)\//.test(entry.at)) return undefined;
    const { at, stats } = entry;
    const content = stats.size <= LARGEST_READ ? await readFile(at).catch(ifUnreadable) : undefined;
    const actual = await realpath(at);
    const [seen = "", standIn = ""] =
      Object.entries(this.#view.standIns ?? {}).find(([, folder]) => actual.startsWith(`${folder}/`)) ?? [];
    const real = seen + actual.slice(standIn.length);
    const found = {
      path,
      real,
      content,
      formats: new Set<InstructionFormat>(),
      digest: sha256(content ?? `${stats.ino} ${stats.size} ${stats.ctimeNs}`),
    };
    this.found.set(path, found);
    return found;
  }
}

/** Of a package.json, only the scripts are instructions, so a new dependency asks nobody again. */
function onlyScripts(found: Found): Found {
  try {
    const { scripts = {} } = JSON.parse(String(found.content).replace(/^\uFEFF/, ""));
    const content = Buffer.from(JSON.stringify({ scripts }, null, 2));
    return { ...found, content, digest: sha256(content) };
  } catch {
    return found;
  }
}

/** Only what holds instructions is shown. Any other file that a command reads may be a password. */
function isShowable({ path, formats }: Found): boolean {
  return !formats.has("value") && (INSTRUCTION_NAME.test(path) || CODE.some((name) => formats.has(name)));
}

function namespacesOf({ content, formats }: Found): string[] | undefined {
  if (!formats.has("manifests") && !formats.has("kustomization")) return [];
  return content && namespacesIn(content.toString());
}

/** Describes files as far as the room in one proposal goes. */
function describer(context: Context, realWorkspace: string, settings: ClassifierSettings, room: number): Describe {
  const workspace = context.workspace ?? context.cwd ?? "/";
  const isOpen = (path: string, root: string): boolean =>
    classify({ kind: "file", op: "read", path }, { ...context, workspace: root }, {}, settings).every(
      ({ risk, scope }) => risk === "safe" && (scope === "workspace" || scope === "temp"),
    );
  let left = room;
  const shown = new Set<string>();
  return ({ path, real, content }, mayShow) => {
    if (shown.size === shown.add(path).size) return {};
    if (!mayShow || !isOpen(path, workspace) || (real !== path && !isOpen(real, realWorkspace)))
      return { note: "not shown: it may hold secrets, or lies outside the workspace" };
    if (!content || left <= 0) return { note: "not shown: too long" };
    const whole = content.toString();
    if (BINARY.test(whole)) return { note: "not shown: it is not text" };
    const fits = whole.length <= left;
    // A cut could part a Secret's data from the `kind` that marks it.
    if (!fits && /\bSecret\b/.test(whole)) return { note: "not shown: too long" };
    const text = fits ? whole : cutShort(whole, left);
    left -= whole.length;
    return fits ? { text } : { text, note: "only the start is shown" };
  };
}

/** The files of each source, by PATH#FORMAT. */
export async function gatherInstructions(
  sources: Map<string, InstructionUse>,
  context: Context,
  settings: ClassifierSettings,
  view: FileView,
  checkTime: () => void,
): Promise<Record<string, InstructionFile[]>> {
  const workspace = context.workspace ?? context.cwd ?? "/";
  const table: Record<string, InstructionFile[]> = {};
  const searched: { source: string; path: string; all: Found[] }[] = [];
  const withheld = new Set<string>();
  for (const [source, use] of sources) {
    const hash = source.lastIndexOf("#");
    const [path, format] = [source.slice(0, hash), source.slice(hash + 1) as InstructionFormat];
    const search = new Search(view, workspace, context.cwd ?? workspace, checkTime);
    try {
      await search.add(path, format);
    } catch (error) {
      if (!(error instanceof TooMany)) throw error;
      table[source] = [{ path, digest: UNBOUND, note: "not checked: it holds too many files" }];
      continue;
    }
    const all = [...search.found.values()];
    for (const { real, content } of all) if (content) view.keep?.(real, content);
    for (const each of all) if (use === "secret" || each.formats.has("value")) withheld.add(each.real);
    searched.push({ source, path, all: format === "scripts" ? all.map(onlyScripts) : all });
  }

  const realWorkspace = (await realpath(workspace).catch(ifUnreadable)) ?? workspace;
  const room = [...sources.values()].every((use) => use === "everyday") ? ROOM.everyday : ROOM.risky;
  const describe = describer(context, realWorkspace, settings, room);
  let listed = 0;
  for (const { source, path, all } of searched) {
    const files: InstructionFile[] = all.splice(0, Math.max(MOST_LISTED - listed, 0)).map((each) => ({
      path: each.path,
      digest: each.digest,
      namespaces: namespacesOf(each),
      ...describe(each, isShowable(each) && !withheld.has(each.real)),
    }));
    listed += files.length;
    if (all.length > 0) files.push(summaryOf(path, all));
    if (files.length > 0) table[source] = files;
  }
  return table;
}

/** One entry for the files beyond those that are listed. */
function summaryOf(path: string, rest: Found[]): InstructionFile {
  const each = rest.map(namespacesOf);
  return {
    path,
    digest: sha256(JSON.stringify(rest.map((file) => [file.path, file.digest]))),
    namespaces: each.includes(undefined) ? undefined : [...new Set(each.flatMap((names) => names ?? []))],
    note: `${rest.length} more files here are checked, and not shown`,
  };
}
