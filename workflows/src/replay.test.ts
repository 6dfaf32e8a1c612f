import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { beforeAll, expect, test } from "vitest";

const folder = new URL("../histories/", import.meta.url);
const read = (name: string) => JSON.parse(readFileSync(new URL(name, folder), "utf8"));
let workflowBundle: { code: string };

beforeAll(async () => {
  const logger = new DefaultLogger("ERROR");
  Runtime.install({ logger, telemetryOptions: { logging: { filter: { core: "ERROR" } } } });
  const workflowsPath = fileURLToPath(new URL("workflows.ts", import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
}, 60_000);

async function replay(histories: { workflowId: string; history: unknown }[]) {
  const errors: Record<string, string | undefined> = {};
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories)) {
    errors[workflowId] = error?.name;
  }
  return errors;
}

test("every saved history replays, so an upgrade strands no request", async () => {
  const names = readdirSync(folder);
  expect(names).toEqual(expect.arrayContaining(["v1-waiting.json", "v1-quorum.json", "v1-edited.json"]));
  const errors = await replay(names.map((name) => ({ workflowId: name, history: read(name) })));
  expect(errors).toStrictEqual(Object.fromEntries(names.map((name) => [name, undefined])));
});

test("a history that this code would not have written fails", async () => {
  const history = read("v1-expired.json");
  // The first review now says that the request has ended, yet a timer follows.
  const { details } = history.events.find((event) => event.markerRecordedEventAttributes).markerRecordedEventAttributes;
  details.result.payloads[0].data = btoa("{}");
  expect((await replay([{ workflowId: "altered", history }])).altered).toBe("DeterminismViolationError");
});
