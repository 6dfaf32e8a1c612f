import { expect, test } from "vitest";
import { proposedEvent } from "./proposed-event.ts";

const secret = `ghp_${"a1B2c3".repeat(6)}`;

test("no field of a recorded proposal keeps a secret", () => {
  const proposal = {
    action: { kind: "file", op: "write", path: secret, content: "plain words" },
    reason: secret,
    on_behalf_of: secret,
  };
  const recorded = JSON.stringify(proposedEvent({ proposal, context: { branch: secret }, effects: [] }, "digest"));
  expect(recorded).not.toContain(secret);
  expect(recorded).not.toContain("plain words");
  expect(recorded).toContain('"bytes":11');
});
