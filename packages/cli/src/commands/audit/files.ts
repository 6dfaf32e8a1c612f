import { once } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import { readdir, readFile, rename, rm, stat } from "node:fs/promises";
import { extname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import {
  type AuditEvent,
  EXPORT_FORMATS,
  HoldpointError,
  MAX_MESSAGE_BYTES,
  MAX_PROPOSAL_BYTES,
  messageOf,
  parseMessage,
  signedCheckpointSchema,
  takeLines,
  trailEventSchema,
} from "#protocol";
import { Gateway } from "../../gateway-client.ts";
import { hasCode, stateDir } from "../../state-folder.ts";
import { ask } from "./ask.ts";

function unreadable(path: string, error: unknown): HoldpointError {
  return new HoldpointError("invalid_request", `Cannot read ${path}: ${messageOf(error)}. Check its path.`);
}

export async function readText(path: string): Promise<string> {
  return new TextDecoder().decode(await readFile(path).catch((error) => Promise.reject(unreadable(path, error))));
}

export async function* linesOf(path: string): AsyncGenerator<string> {
  const limit = { what: `event in ${path}`, bytes: MAX_MESSAGE_BYTES, nesting: Number.POSITIVE_INFINITY };
  try {
    let isFirst = true;
    for await (const { text, excess } of takeLines(createReadStream(path), limit)) {
      if (excess) throw excess;
      yield isFirst ? text.replace(/^\uFEFF/, "") : text;
      isFirst = false;
    }
  } catch (error) {
    throw error instanceof HoldpointError ? error : unreadable(path, error);
  }
}

/** One checkpoint, or one a line, however they are indented. */
export async function readCheckpoints(path: string): Promise<{ key: string }[]> {
  const documents = (await readText(path)).trim().split(/(?<=\})\s*\n\s*(?=\{)/);
  if (!documents[0]?.startsWith("{")) {
    const next = "Give a file from `holdpoint audit checkpoint`, saved as UTF-8.";
    throw new HoldpointError("invalid_request", `${path} holds no checkpoint. ${next}`);
  }
  return documents.map((text, index) =>
    parseMessage(signedCheckpointSchema, text, `checkpoint ${index + 1} of ${path}`),
  );
}

export interface ExportOptions {
  format?: string;
  output?: string;
  since?: string;
  until?: string;
  after?: string;
}

export function formatOf({ format, output = "" }: ExportOptions): string {
  return format ?? EXPORT_FORMATS.find((known) => extname(output).toLowerCase() === `.${known}`) ?? "jsonl";
}

/** The file appears whole or not at all, so a broken export never passes for a short record. */
export async function exportTo(path: string, params: Record<string, unknown>): Promise<number> {
  const draft = `${path}.${process.pid}.part`;
  const unwritable = (why: string): HoldpointError =>
    new HoldpointError("invalid_request", `Cannot write ${path}: ${why}. Name another file with --output.`);
  if ((await stat(path).catch(() => undefined))?.isFile() === false) throw unwritable("it is not an ordinary file");
  const file = createWriteStream(draft, { flags: "wx", mode: 0o600 });
  await once(file, "open").catch((error: unknown) => {
    throw unwritable(hasCode(error, "ENOENT") ? "its folder does not exist" : messageOf(error));
  });
  try {
    await pipeline(ask("export", params), file);
    await rename(draft, path);
    return file.bytesWritten;
  } finally {
    await rm(draft, { force: true });
  }
}

async function trailFiles(): Promise<string[]> {
  const folder = join(stateDir(), "trail");
  const names = await readdir(folder).catch((error: unknown) =>
    hasCode(error, "ENOENT") ? [] : Promise.reject(error),
  );
  return names.flatMap((name) => (name.endsWith(".jsonl") ? [join(folder, name)] : [])).sort();
}

export async function importTrails(given: string[]): Promise<{ events: number; skipped: string[] }> {
  const gateway = await Gateway.as("operator");
  const outcome = { events: 0, skipped: [] as string[] };
  let batch: AuditEvent[] = [];
  let bytes = 0;
  const send = async (): Promise<void> => {
    if (batch.length > 0) await gateway.json("POST", "/v1/audit/import", { body: { events: batch } });
    outcome.events += batch.length;
    [batch, bytes] = [[], 0];
  };
  for (const path of given.length > 0 ? given : await trailFiles()) {
    let number = 0;
    for await (const line of linesOf(path)) {
      number++;
      if (line.trim() === "") continue;
      if (bytes + Buffer.byteLength(line) > MAX_PROPOSAL_BYTES / 2) await send();
      try {
        batch.push(parseMessage(trailEventSchema, line.trim(), "event"));
        bytes += Buffer.byteLength(line);
      } catch (error) {
        outcome.skipped.push(`${path}:${number}: ${messageOf(error)}`);
      }
    }
  }
  await send();
  return outcome;
}
