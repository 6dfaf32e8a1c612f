import { expect, test } from "vitest";
import { GENESIS, hashRow } from "./row.ts";
import { Verifier } from "./verifier.ts";

const RESTORE = { backedUpAt: "2026-01-01", restoredAt: "2026-02-01", by: "operator", after: 2 };

function verify(checkpoint: object, restored: object = {}) {
  const rows = [];
  for (const own of [{}, {}, {}, { type: "restored", data: JSON.stringify(RESTORE), ...restored }, {}]) {
    const row = { seq: rows.length + 1, id: "id", type: "alert", data: "{}", ...own };
    rows.push({ ...row, hash: hashRow(rows.at(-1)?.hash ?? "", row) });
  }
  const verifier = new Verifier(GENESIS, [{ hash: "of another chain", time: "2026-01-15", ...checkpoint }]);
  verifier.pushAll(rows);
  return verifier.finish();
}

test.each([3, 5, 900])("a restore accounts for the checkpoint at %i, of the chain that it gave up", (seq) => {
  expect(verify({ seq })).toMatchObject({ ok: true, events: 5, restores: [{ after: 2, givenUp: 1 }] });
});

test.each([
  ["that the backup held", { seq: 2 }, {}, "rewritten"],
  ["that was signed after it", { seq: 5, time: "2026-02-02" }, {}, "rewritten"],
  ["beyond the end, that was signed after it", { seq: 6, time: "2026-02-02" }, {}, "cut_off"],
  ["at all, where it was imported", { seq: 3 }, { id: "import:id" }, "rewritten"],
])("a restore accounts for no checkpoint %s", (_name, checkpoint, restored, fault) => {
  expect(verify(checkpoint, restored)).toMatchObject({ ok: false, fault });
});
