import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { launchService, type ServiceContext, type ServiceName, secretsFor } from "#bus";
import type { Stack } from "./stack.ts";

const rootSecrets = (stack: Stack) => JSON.parse(readFileSync(join(stack.stateDir, "secrets.json"), "utf8"));

/** Reaches an installation's bus as one of its services does. */
export async function asService<Result>(
  stack: Stack,
  name: ServiceName,
  work: (context: ServiceContext) => Promise<Result>,
) {
  let result: Result;
  const stop = await launchService({
    name,
    secrets: await secretsFor(rootSecrets(stack), name),
    env: { HOLDPOINT_NATS_URL: stack.urls.natsUrl },
    stateDir: stack.stateDir,
    log: pino({ level: "silent" }),
    start: async (context) => {
      result = await work(context);
    },
  });
  await stop();
  return result;
}
