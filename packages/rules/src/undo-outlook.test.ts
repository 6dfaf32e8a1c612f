import { expect, test } from "vitest";
import { assess, defaultPolicy, undoOutlook } from "./index.ts";

const HOOK = { layers: ["keep"] };
const EXECUTOR = { execute: true };
const REHEARSED = { execute: true, measured: [], counts: { undoable: true } };

test.each([
  ["cat notes.txt", {}, "reads"],
  ["cat .env", HOOK, "never"],
  ["rm -rf data", {}, "never"],
  ["rm -rf data", HOOK, "saved"],
  ["rm -rf data", { ...HOOK, approval_required: true }, undefined],
  ["rm -rf data", EXECUTOR, "saved"],
  ["rm -rf data", REHEARSED, "whole"],
  ["rm -rf data", { ...REHEARSED, counts: { undoable: false } }, "never"],
  ["rm -rf data ~/photos", HOOK, "partly"],
  ["rm -rf /tmp/only-copy", HOOK, "never"],
  ["rm -rf node_modules", HOOK, "partly"],
  ["chmod 600 notes.txt", HOOK, "saved"],
  ["chown -R root data", HOOK, "never"],
  ["node tidy.js", HOOK, "partly"],
  ["node tidy.js", REHEARSED, "whole"],
  ["node tidy.js", { ...REHEARSED, hasSent: true }, "partly"],
  ["rm -rf data && kubectl delete pod api", EXECUTOR, "never"],
  ["git push --force", { ...EXECUTOR, counts: { system: "git", undoable: true } }, "whole"],
])("%s with %j: %s", (command, { layers, measured, counts, hasSent, ...more }, outlook) => {
  const context = { workspace: "/w", cwd: "/w", home: "/home/dev", layers };
  const subject = { agent: "a", proposal: { action: { kind: "shell", command }, ...more }, context, facts: {} };
  const { question, ruling } = assess(defaultPolicy, { ...subject, guardedPaths: [], now: new Date(0) });
  expect(undoOutlook(defaultPolicy, { ...question, measured }, ruling, { counts, hasSent })).toBe(outlook);
});
