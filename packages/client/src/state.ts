import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { HoldpointError, type JsonPath, MAX_MESSAGE_NESTING, measureJson, parseExactly } from "#protocol";

const RECORD_VERSION = 1;

export function stateDir(): string {
  const { HOLDPOINT_DIR, XDG_STATE_HOME } = process.env;
  return resolve(HOLDPOINT_DIR || join(XDG_STATE_HOME || join(homedir(), ".local", "state"), "holdpoint"));
}

export function hasCode(error: unknown, code: string): boolean {
  return typeof error === "object" && error !== null && "code" in error && error.code === code;
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

/** What `look` finds, or nothing where its file or folder is not there. */
export function ifPresent<Found>(look: () => Found): Found | undefined {
  try {
    return look();
  } catch (error) {
    if (hasCode(error, "ENOENT") || hasCode(error, "ENOTDIR")) return undefined;
    throw error;
  }
}

export function readText(path: string): string | undefined {
  return ifPresent(() => readFileSync(path, "utf8"));
}

/** Unique, and no secret. It spares the hook from loading node:crypto. */
export function uniqueId(): string {
  const random = (): string => Math.random().toString(36).slice(2, 10).padEnd(8, "0");
  return `${Date.now().toString(36)}-${random()}${random()}`;
}

/** Readers see the old file or the new one, never a part. */
export function writeWhole(path: string, data: string | Uint8Array, { mode = 0o600, flush = false } = {}): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = join(dirname(path), `.${uniqueId()}.draft`);
  try {
    writeFileSync(draft, data, { mode, flag: "wx", flush });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export function writeRecord(path: string, record: object): void {
  writeWhole(path, JSON.stringify({ version: RECORD_VERSION, ...record }));
}

/** One of Holdpoint's own files, if it is there. */
export function readRecord<Stored>(path: string): Stored | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  const record = parseObject(text);
  if (record?.version === RECORD_VERSION) return record as Stored;
  throw new HoldpointError("conflict", `${path} is damaged, or is from a newer Holdpoint. Remove it, or upgrade.`);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Nothing for other text, or one that nests too deeply. Numbers under the `exact` paths are not rounded. */
export function parseObject(text: string, exact: JsonPath[] = []): Record<string, unknown> | undefined {
  if (measureJson(text).levels > MAX_MESSAGE_NESTING) return undefined;
  try {
    const value = parseExactly(text, exact);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A short file name for any text. Two texts may share one, so nothing may be allowed on a name alone. */
export function fileNameFor(text: string): string {
  let [low, high] = [0x811c9dc5, text.length];
  for (let at = 0; at < text.length; at++) {
    low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
    high = (Math.imul(high, 31) + (low >>> 7)) | 0;
  }
  return `${(low >>> 0).toString(36)}-${(high >>> 0).toString(36)}`;
}
