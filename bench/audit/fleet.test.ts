import { expect, test } from "vitest";
import { toEventLines } from "#bus";
import { PACKED_CHARACTERS, pack, unpack } from "../../services/audit/src/chain/packed.ts";
import { BATCH_BYTES } from "../../services/audit/src/intake.ts";
import { eventsOf, everydayAct, seeded } from "./fleet.ts";

test("a full batch of a fleet's everyday events fits in the chain's head, and so is chained only once", async () => {
  const random = seeded(1);
  const texts = [];
  for (let bytes = 0; bytes < BATCH_BYTES; ) {
    for (const { text } of toEventLines(eventsOf(everydayAct(`agent-${texts.length % 200}`, Date.now(), random)))) {
      texts.push(text);
      bytes += text.length + 1;
    }
  }
  const packed = await pack({ after: { seq: 0, hash: "" }, recorded: new Date().toISOString(), texts });
  expect(packed.length).toBeLessThan(PACKED_CHARACTERS);
  expect(Buffer.concat(unpack(packed).texts).equals(Buffer.concat(texts))).toBe(true);
});
