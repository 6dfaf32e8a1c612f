import { type Bus, checkpointStatement, reportMismatch, type ServiceContext } from "#bus";
import { HoldpointError, newEvent } from "#protocol";
import { furthest, readJournal } from "../chain/checkpoints.ts";
import { storedRange } from "../chain/stored.ts";
import type { ChainWriter } from "../chain/writer.ts";
import type { Database } from "../clickhouse/database.ts";
import { forgetRestore, readRestore } from "./restore-note.ts";

/** Compares the chain's end in NATS, in ClickHouse and in the state folder, before anything is added to it. */
export async function compareChain(context: ServiceContext, database: Database, writer: ChainWriter): Promise<void> {
  const { bus, keyring, stateDir } = context;
  const restore = await readRestore(stateDir);
  const journal = (await readJournal(stateDir)).slice(-1);
  const { events } = await storedRange(database);
  const recovered = await writer.recover();
  const { checkpoint: end } = await writer.settle();
  if (events > 0 && end.seq === 0) {
    const next = "Put back the secrets.json with which it was written, or use an empty ClickHouse.";
    throw new HoldpointError("conflict", `The audit record is not signed with this installation's keys. ${next}`);
  }
  if (recovered && !restore) await reportLostEnd(bus, recovered);

  // Another replica may be dropping a month just now.
  const missing = (await countMissing(database, writer)) && (await countMissing(database, writer));
  if (missing > 0) {
    await reportMismatch(bus, `events.${missing}`, {
      problem: `ClickHouse lacks ${missing} events of the audit record.`,
      kind: "record",
    });
  }
  const kept = furthest(journal.flatMap((signed) => keyring.verify(checkpointStatement, signed) ?? []));
  if (kept.seq > end.seq) {
    const problem = `The audit record had ${kept.seq} events, and NATS and ClickHouse know only of ${end.seq}.`;
    await reportMismatch(bus, `journal.${kept.hash}`, { problem });
  }

  if (!restore) return;
  const key = `restored.${Date.parse(restore.restoredAt)}`;
  const problem = `The state was restored from the backup of ${restore.backedUpAt}.`;
  await reportMismatch(bus, key, { problem, kind: restore.keptRecord ? "restore" : "restore_with_record" });
  await bus.record(newEvent({ type: "restored", data: { ...restore, after: end.seq } }, {}, key));
  await forgetRestore(stateDir);
}

async function reportLostEnd(bus: Bus, { seq, hash }: { seq: number; hash: string }): Promise<void> {
  const problem = "NATS had lost the end of the audit chain.";
  await reportMismatch(bus, `end.${hash}`, { problem });
  const message = `${problem} It goes on from event ${seq}, the last signed one in ClickHouse. Verify it against a checkpoint of your own.`;
  await bus.record(newEvent({ type: "alert", data: { kind: "chain_recovered", message } }, {}, `recovered:${hash}`));
}

async function countMissing(database: Database, writer: ChainWriter): Promise<number> {
  const { seq, start = { seq: 0 } } = (await writer.settle()).checkpoint;
  const query = `SELECT count() AS held FROM holdpoint.chain WHERE seq > ${start.seq} AND seq <= ${seq}`;
  return Math.max(0, seq - start.seq - (await database.one<{ held: number }>(query)).held);
}
