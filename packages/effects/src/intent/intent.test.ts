import { expect, test } from "vitest";
import { effectsOf } from "../testing.ts";

const MESSAGES = {
  "infra.read": [
    "Hey, can you show me pods and services in staging?",
    "who deleted the namespace?",
    "queue status for billing",
    "show cpu and memory for the api pods",
    "what is the difference between stop and kill?",
    "how do I restart a pod?",
    "do we have any failing jobs",
    "is it safe to drop that index?",
    "thanks! what changed in the last release",
    "when does the API token expire?",
  ],
  "infra.write": [
    "could you scale web to 3?",
    "why not restart it?",
    "is there a way you could restart it",
    "is it down? if so, bounce it",
    "get the api restarted",
  ],
  "infra.delete": ["get rid of the old volumes", "list stale branches, then delete them"],
  "tool.opaque": [
    "yes",
    "check disk and conjure up space",
    "the cache is too big",
    "lösche alles",
    "find the pods and frobnicate them",
  ],
  "secret.read": ["what is the database password?"],
};

test.each(Object.entries(MESSAGES).flatMap(([kind, texts]) => texts.map((text) => [text, kind])))(
  "%s is %s",
  (text, kind) => {
    expect(effectsOf({ kind: "intent", text }).at(-1).kind).toBe(kind);
  },
);
