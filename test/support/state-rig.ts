import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Stack } from "./stack.ts";

/** An installation whose state a test loses, damages or restores. */
export function stateRig() {
  const stack = new Stack({ files: { "src/a.ts": "a\n", "data/a.db": "a", "notes.txt": "old\n" } });
  const operator = async (method: string, path: string, body?: object) =>
    (await stack.http(stack.token("operator"), method, path, body)).body;
  return {
    stack,
    operator,
    stops: async () => (await operator("GET", "/v1/stops")).map(({ agent = "everything" }) => agent).sort(),
    lastAlert: async (kind: string) =>
      (await stack.sql(`SELECT message FROM alerts WHERE kind = '${kind}' ORDER BY seq DESC LIMIT 1`))[0]?.message,
    resume: () => operator("DELETE", "/v1/stops"),
    /** The files in which NATS keeps a bucket's entries. */
    blocksOf(bucket: string) {
      const nats = join(stack.stateDir, "nats");
      const names = readdirSync(nats, { recursive: true }) as string[];
      const blocks = names.filter((name) => name.includes(`/KV_holdpoint_${bucket}/`) && name.endsWith(".blk"));
      expect(blocks).not.toEqual([]);
      return blocks.map((name) => join(nats, name));
    },
  };
}

export const run = async (agent, id: string, command: string) => {
  await agent.propose(id, command, { execute: true });
  return agent.settled(id);
};
