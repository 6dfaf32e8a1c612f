import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { test } from "vitest";
import { Bus, connectNats, consume, messageTo, provision, settlementsQueue as queue, streamOf } from "#bus";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { findProgram } from "../packages/cli/src/programs/obtain.ts";
import { launch } from "./support/processes.ts";
import { PATIENTLY } from "./support/stack.ts";

test.concurrent.for([
  { later: 2, when: "starts afterwards" },
  { later: 8, when: "starts afterwards" },
  { later: 2, when: "runs throughout" },
  { later: 8, when: "runs throughout" },
])(
  "a queue that NATS numbers afresh after 5 messages gives $later more to a service that $when",
  async ({ later, when }, { expect, onTestFinished }) => {
    const folder = mkdtempSync(join(tmpdir(), "holdpoint-test-"));
    const port = String(await freePort());
    const startServer = async () => {
      const started = launch([findProgram("nats-server"), "-js", "-a", "127.0.0.1", "-p", port, "-sd", folder]);
      await started.printed(/Server is ready/);
      return started;
    };
    const buses: Bus[] = [];
    const open = async () => {
      const connection = await connectNats({ HOLDPOINT_NATS_URL: `127.0.0.1:${port}` }, "policy", "");
      const bus = await Bus.over(connection, "policy", pino({ level: "silent" }));
      buses.push(bus);
      return bus;
    };
    let server = await startServer();
    onTestFinished(async () => {
      for (const bus of buses) await bus.lifetime.stop();
      await server.stop();
      rmSync(folder, { recursive: true });
    });
    const handled = new Set<string>();
    const serve = (bus: Bus) => consume(bus, queue, async ({ id }) => void handled.add(id));
    const post = async (bus: Bus, name: string, count: number) => {
      const ids = Array.from({ length: count }, (_, index) => `${name}${index}`);
      for (const id of ids) await bus.send(messageTo(queue, { agent: "a", id }));
      return ids;
    };
    const state = async (bus: Bus) => (await bus.manager.streams.info(streamOf(queue))).state;

    const first = await open();
    await provision(first.connection, {});
    await serve(first);
    const before = await post(first, "before", 5);
    await expect.poll(() => state(first), PATIENTLY).toMatchObject({ messages: 0, last_seq: 5 });
    if (when === "starts afterwards") await first.lifetime.stop();

    // What is left by a kill between the removal of an emptied queue's file and the making of the next.
    await server.stop();
    const files = join(folder, "jetstream/$G/streams", streamOf(queue), "msgs");
    for (const name of readdirSync(files)) rmSync(join(files, name));
    server = await startServer();

    const second = await open();
    expect((await state(second)).last_seq).toBe(0);
    const after = await post(second, "after", later);
    if (when === "starts afterwards") await serve(second);
    await expect.poll(() => state(second), PATIENTLY).toMatchObject({ messages: 0 });
    expect([...handled].sort()).toEqual([...after, ...before]);
  },
);
