import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { checkpointStatement, createRootSecrets, Keyring, secretsFor, toEventLines } from "#bus";
import { AUDIT_QUESTIONS } from "#protocol";
import { appendToJournal } from "../../services/audit/src/chain/checkpoints.ts";
import { GENESIS, INSERT_TARGET, link } from "../../services/audit/src/chain/row.ts";
import { rowsOf } from "../../services/audit/src/chain/stored.ts";
import { Database } from "../../services/audit/src/clickhouse/database.ts";
import { migrate } from "../../services/audit/src/clickhouse/migrations.ts";
import { answer } from "../../services/audit/src/questions/answer.ts";

/** A state folder's record in the embedded engine, filled without NATS. A process can have one at a time. */
export async function openRecord() {
  const stateDir = mkdtempSync(join(tmpdir(), "holdpoint-record-"));
  const { keys } = await secretsFor(await createRootSecrets(), "audit");
  const keyring = new Keyring(keys);
  const writing = await Database.open({}, stateDir, "writing");
  await migrate(writing);
  const reading = await Database.open({}, stateDir, "reading");
  let head = GENESIS;
  const bytes = (name, { viewsOnly, ...params } = {}) => {
    const sources = { quick: reading, bulk: reading, keyring, keys, stateDir, viewsOnly };
    return buffer(Readable.from(answer(sources, name, AUDIT_QUESTIONS[name].params.parse(params))));
  };
  const lines = async (name, params?) => (await bytes(name, params)).toString().split("\n").filter(Boolean);
  return {
    stateDir,
    writing,
    reading,
    bytes,
    lines,
    ask: async (name, params?) => JSON.parse((await lines(name, params)).at(-1)),
    async add(events, { journal = true, time = new Date().toISOString() } = {}) {
      const sign = (end) => keyring.sign(checkpointStatement, { version: 1, ...end, time });
      const texts = toEventLines(events).map(({ text }) => text);
      const { end, lines } = link({ after: head, recorded: time, texts }, sign);
      await writing.insert(INSERT_TARGET, lines, end.hash);
      const rows = [...(await rowsOf(reading, { after: head.seq, through: end.seq }))];
      head = end;
      if (journal) await appendToJournal(stateDir, sign(end));
      return { rows, signed: sign(end) };
    },
    async close() {
      await Promise.all([reading.close(), writing.close()]);
      rmSync(stateDir, { recursive: true, force: true });
    },
  };
}
