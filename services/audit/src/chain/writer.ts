import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { brotliCompress, brotliDecompressSync, constants } from "node:zlib";
import { type ChainHead, type Checkpoint, checkpointStatement, type Keyring, type Signed, type Store } from "#bus";
import { FORMAT_VERSION, HoldpointError } from "#protocol";
import { type Database, listLiteral, literal } from "../clickhouse/database.ts";
import { NO_CHECKPOINT } from "./checkpoints.ts";
import { type Batch, type Entry, INSERT_TARGET, type Link, link } from "./row.ts";
import { newestSeal } from "./stored.ts";

const HEAD = "head";
/** Leaves room for the checkpoint in a NATS value of 1 MB. */
const PACKED_CHARACTERS = 1000 * 1000;
const MOST_ATTEMPTS = 20;

/** The common types. Each is made once and then only copied, so its time narrows the search for its id. */
const COPIED_TYPES = new Set(["proposed", "decided", "requested", "started", "finished", "reported", "ended"]);

export interface Head {
  checkpoint: Checkpoint;
  signed?: Signed<Checkpoint>;
  revision: number;
}

interface Prepared {
  end: Link;
  lines: string;
  unsettled: string;
}

/**
 * Appends to the chain from any number of replicas. A batch is first stored in NATS together with the new head, by
 * compare and swap, and then inserted. Whoever finds a batch there finishes its insert, so a crash loses nothing.
 */
export class ChainWriter {
  readonly #database: Database;
  readonly #heads: Store<ChainHead>;
  readonly #keyring: Keyring;

  constructor(database: Database, heads: Store<ChainHead>, keyring: Keyring) {
    this.#database = database;
    this.#heads = heads;
    this.#keyring = keyring;
  }

  /** Resolves once each of the entries is in ClickHouse, exactly once. Returns how many were new. */
  async append(offered: Entry[], options: { now?: Date; onInsert?: () => void } = {}): Promise<number> {
    const { now = new Date(), onInsert } = options;
    for (;;) {
      const { checkpoint: before, revision } = await this.settle();
      const time = new Date(Math.max(Date.parse(before.time) || 0, now.getTime())).toISOString();
      const sign = (end: Link): Signed<Checkpoint> =>
        this.#keyring.sign(checkpointStatement, { version: FORMAT_VERSION, ...end, time, start: before.start });
      const prepare = async (entries: Entry[]): Promise<Prepared> => {
        const batch = { after: { seq: before.seq, hash: before.hash }, recorded: time, texts: entries.map(textOf) };
        const packing = pack(batch);
        return { ...link(batch, sign), unsettled: await packing };
      };
      // Nearly always every event is new, so they are chained while ClickHouse looks for repeats.
      const [entries, whole] = await Promise.all([this.#unseen(offered), setImmediate(offered).then(prepare)]);
      if (entries.length === 0) return 0;
      const { end, lines, unsettled } = entries.length === offered.length ? whole : await prepare(entries);
      if (unsettled.length > PACKED_CHARACTERS && entries.length > 1) {
        const half = entries.length >> 1;
        return (await this.append(entries.slice(0, half), { now })) + (await this.append(entries.slice(half), options));
      }
      const checkpoint = sign(end);
      const won = await this.#heads.swap(HEAD, { checkpoint, unsettled }, revision);
      if (!won) continue;
      onInsert?.();
      await this.#insert(lines, end);
      await this.#heads.swap(HEAD, { checkpoint }, won);
      return entries.length;
    }
  }

  /** The signed end of the chain, once everything up to it is in ClickHouse. */
  async settle(): Promise<Head> {
    const { value: head, revision } = await this.#heads.entry(HEAD);
    if (!head) return { checkpoint: NO_CHECKPOINT, revision };
    const checkpoint = this.#keyring.verify(checkpointStatement, head.checkpoint);
    if (!checkpoint) {
      const next = "Restore the secrets.json with which the record was written.";
      throw new HoldpointError("conflict", `The end of the audit chain is not signed with a known key. ${next}`);
    }
    if (head.unsettled && !(await this.#holds(checkpoint))) {
      await this.#insert(link(unpack(head.unsettled), () => head.checkpoint).lines, checkpoint);
    }
    return { checkpoint, signed: head.checkpoint, revision };
  }

  /** Signs that the chain now begins after `start`, so that what lies before it may go. */
  async moveStart(start: Link): Promise<void> {
    for (;;) {
      const { checkpoint, revision } = await this.settle();
      if ((checkpoint.start?.seq ?? 0) >= start.seq) return;
      const moved = this.#keyring.sign(checkpointStatement, { ...checkpoint, start });
      if (await this.#heads.swap(HEAD, { checkpoint: moved }, revision)) return;
    }
  }

  /** Where NATS has lost its latest writes, goes on from the last batch that was signed. Returns that batch's end. */
  async recover(): Promise<Checkpoint | undefined> {
    const sealed = await newestSeal(this.#database, this.#keyring);
    const { checkpoint, revision } = await this.settle();
    if (!sealed || sealed.checkpoint.seq <= checkpoint.seq) return undefined;
    return (await this.#heads.swap(HEAD, { checkpoint: sealed.signed }, revision)) ? sealed.checkpoint : undefined;
  }

  async #unseen(entries: Entry[]): Promise<Entry[]> {
    const copied = entries.filter(({ type }) => COPIED_TYPES.has(type));
    const others = entries.filter(({ type }) => !COPIED_TYPES.has(type));
    const seen = new Set([...(await this.#storedCopies(copied)), ...(await this.#storedIds(others, "1"))]);
    return entries.filter(({ id }) => !seen.has(id) && seen.add(id));
  }

  /** Few stored events are as young as a new batch, so it is usually quicker to fetch those than to send the ids. */
  async #storedCopies(entries: Entry[]): Promise<string[]> {
    if (entries.length === 0) return [];
    const earliest = entries.reduce((best, each) => (each.time < best.time ? each : best));
    const latest = entries.reduce((best, each) => (each.time > best.time ? each : best));
    const [first, last] = [earliest, latest].map(({ time }) => literal(time.slice(0, -1)));
    const during = `time BETWEEN ${first} AND ${last}`;
    const most = entries.length + 1000;
    const rows = await this.#database.select<{ id: string }>(
      `SELECT id FROM holdpoint.chain WHERE ${during} LIMIT ${most}`,
    );
    return rows.length < most ? rows.map(({ id }) => id) : this.#storedIds(entries, during);
  }

  async #storedIds(entries: Entry[], condition: string): Promise<string[]> {
    if (entries.length === 0) return [];
    const types = listLiteral([...new Set(entries.map(({ type }) => type))]);
    const ids = listLiteral(entries.map(({ id }) => id));
    const query = `SELECT id FROM holdpoint.chain WHERE ${condition} AND type IN ${types} AND id IN ${ids}`;
    return (await this.#database.select<{ id: string }>(query)).map(({ id }) => id);
  }

  /**
   * The token keeps two replicas from both inserting the batch. ClickHouse notes a token before it commits the rows,
   * so a crash can leave the token alone. Every replica then moves on to the same next one.
   */
  async #insert(lines: string, last: Link): Promise<void> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      await this.#database.insert(INSERT_TARGET, lines, `${last.hash}/${attempt}`);
      if (await this.#holds(last)) return;
    }
    throw new Error(`ClickHouse accepts the events up to ${last.seq}, but does not show them.`);
  }

  async #holds({ seq, hash }: Link): Promise<boolean> {
    const query = `SELECT seq FROM holdpoint.chain WHERE seq = ${seq} AND hash = ${literal(hash)}`;
    return (await this.#database.select(query)).length > 0;
  }
}

const textOf = ({ text }: Entry): string => text;

/** A line for the batch's place, and one for each text. */
async function pack({ texts, ...place }: Batch): Promise<string> {
  const options = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 }, chunkSize: 1024 ** 2 };
  return (await promisify(brotliCompress)([JSON.stringify(place), ...texts].join("\n"), options)).toString("base64");
}

function unpack(packed: string): Batch {
  const [place = "", ...texts] = brotliDecompressSync(Buffer.from(packed, "base64")).toString().split("\n");
  return { ...JSON.parse(place), texts };
}
