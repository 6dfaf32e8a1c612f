import { setImmediate } from "node:timers/promises";
import {
  type ChainHead,
  type Checkpoint,
  checkpointStatement,
  type EventLine,
  type Keyring,
  type Signed,
  type Store,
} from "#bus";
import { HoldpointError, isoTime } from "#protocol";
import { type Database, literal } from "../clickhouse/database.ts";
import { requireSameServer } from "../clickhouse/one-server.ts";
import { CHECKPOINT_VERSION, NO_CHECKPOINT } from "./checkpoints.ts";
import { PACKED_CHARACTERS, pack, unpack } from "./packed.ts";
import { withoutRepeats } from "./repeats.ts";
import { INSERT_TARGET, type Link, link } from "./row.ts";
import { newestSeal } from "./stored.ts";

const HEAD = "head";
const MOST_ATTEMPTS = 20;

export interface Head {
  checkpoint: Checkpoint;
  signed?: Signed<Checkpoint>;
  revision: number;
}

interface Prepared {
  end: Link;
  lines: Buffer;
  unsettled: string;
}

/** A batch that heads the chain, and is not yet known to be in ClickHouse. */
interface Inserting {
  checkpoint: Checkpoint;
  entries: EventLine[];
  /** The head's, once it is. There is none if the insert failed, or another replica has moved on. */
  revision: Promise<number | undefined>;
}

/**
 * Appends to the chain from any number of replicas. A batch is first stored in NATS together with the new head, by
 * compare and swap, and then inserted. Whoever finds a batch there finishes its insert, so a crash loses nothing.
 */
export class ChainWriter {
  readonly #database: Database;
  readonly #lookups: Database;
  readonly #heads: Store<ChainHead>;
  readonly #keyring: Keyring;
  #inserting?: Inserting;
  /** The server that answered the first read-back. Another one's word that a batch is missing means nothing. */
  #server?: string;

  /** `lookups` is a second connection, since an embedded one runs a query at a time. */
  constructor(database: Database, heads: Store<ChainHead>, keyring: Keyring, lookups = database) {
    this.#database = database;
    this.#lookups = lookups;
    this.#heads = heads;
    this.#keyring = keyring;
  }

  /**
   * Resolves once each of the entries is in ClickHouse, exactly once. Returns how many were new. Called after the
   * `onInsert` of another call, it makes its batch ready while that one is inserted.
   */
  async append(offered: EventLine[], options: { now?: Date; onInsert?: () => void } = {}): Promise<number> {
    const { now = new Date(), onInsert } = options;
    for (let ahead = this.#inserting; ; ahead = undefined) {
      const { checkpoint: before, revision: pending } = ahead ?? (await this.settle());
      const time = isoTime(Math.max(Date.parse(before.time) || 0, now.getTime()));
      const sign = (end: Link): Signed<Checkpoint> =>
        this.#keyring.sign(checkpointStatement, { version: CHECKPOINT_VERSION, ...end, time, start: before.start });
      const prepare = async (entries: EventLine[]): Promise<Prepared> => {
        const batch = { after: { seq: before.seq, hash: before.hash }, recorded: time, texts: entries.map(textOf) };
        const packing = pack(batch);
        return { ...link(batch, sign), unsettled: await packing };
      };
      // Nearly always every event is new, so they are chained while ClickHouse looks for repeats.
      const [entries, whole, revision] = await Promise.all([
        withoutRepeats(this.#lookups, offered, ahead?.entries),
        setImmediate(offered).then(prepare),
        pending,
      ]);
      if (revision === undefined) continue;
      if (entries.length === 0) return 0;
      const { end, lines, unsettled } = entries.length === offered.length ? whole : await prepare(entries);
      if (unsettled.length > PACKED_CHARACTERS && entries.length > 1) {
        const half = entries.length >> 1;
        return (await this.append(entries.slice(0, half), { now })) + (await this.append(entries.slice(half), options));
      }
      const checkpoint = sign(end);
      const won = await this.#heads.swap(HEAD, { checkpoint, unsettled }, revision);
      if (!won) continue;
      const settled = this.#insert(lines, end).then(() => this.#heads.swap(HEAD, { checkpoint }, won));
      const inserting = { checkpoint: { ...before, ...end, time }, entries, revision: settled.catch(() => undefined) };
      this.#inserting = inserting;
      onInsert?.();
      await settled.finally(() => {
        if (this.#inserting === inserting) this.#inserting = undefined;
      });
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

  /**
   * The token keeps two replicas from both inserting the batch. ClickHouse notes a token before it commits the rows,
   * so a crash can leave the token alone. Every replica then moves on to the same next one.
   */
  async #insert(lines: Buffer, last: Link): Promise<void> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      await this.#database.insert(INSERT_TARGET, lines, `${last.hash}/${attempt}`);
      if (await this.#holds(last)) return;
    }
    throw new Error(`ClickHouse accepts the events up to ${last.seq}, but does not show them.`);
  }

  async #holds({ seq, hash }: Link): Promise<boolean> {
    const { found, server } = await this.#database.one<{ found: number; server: string }>(
      `SELECT count() AS found, serverUUID() AS server FROM holdpoint.chain WHERE seq = ${seq} AND hash = ${literal(hash)}`,
    );
    this.#server ??= server;
    requireSameServer([this.#server, server]);
    return found > 0;
  }
}

const textOf = ({ text }: EventLine): Buffer => text;
