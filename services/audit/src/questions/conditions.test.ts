import { expect, it } from "vitest";
import { parseEvent } from "./conditions.ts";

it("leaves the output out of a report that was stored with it", () => {
  const row = { seq: 1, time: "", type: "reported", agent: "a", proposal_id: "p", session: "", imported: false };
  expect(parseEvent({ ...row, data: '{"exitCode":1,"error":"a row"}' }).data).toEqual({ exitCode: 1 });
});
