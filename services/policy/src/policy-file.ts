import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ACTIVE_POLICY, type Bus, compilePolicy, type PolicySource, policyBucket, type ServiceContext } from "#bus";
import { redact } from "#effects";
import { HoldpointError, messageOf, newEvent, sha256 } from "#protocol";

// Reading by path follows editors that rename and the links that Kubernetes swaps, which a watch on the file does not.
const POLL_MS = 250;

/** The file's text, or why it cannot be read. */
interface Reading {
  text?: string;
  problem?: string;
}

function read(path: string): Promise<Reading> {
  return readFile(path, "utf8").then(
    (text) => ({ text }),
    (error: unknown) => ({ problem: `Cannot read the policy file: ${messageOf(error)}. Check its path.` }),
  );
}

function isSame(first: Reading, second: Reading): boolean {
  return first.text === second.text && first.problem === second.problem;
}

/** One write puts a policy in force for the whole fleet. */
async function publish(bus: Bus, source: PolicySource): Promise<void> {
  const { hash } = compilePolicy(source);
  const store = await bus.store(policyBucket);
  const { value: active, revision } = await store.entry(ACTIVE_POLICY);
  if (active && active.text === source.text && active.path === source.path) return;
  const data = { policyHash: hash, source: source.path ?? "default" };
  // Replicas that see the same change give it the same id, so it is recorded once.
  await bus.record(newEvent({ type: "policy_changed", data }, {}, `policy/${revision}/${hash}`));
  await store.put(ACTIVE_POLICY, source);
}

async function load(bus: Bus, path: string, { text, problem }: Reading): Promise<void> {
  if (text === undefined) throw new HoldpointError("invalid_request", problem ?? "");
  await publish(bus, { text, path });
}

/** A bad file changes nothing, and a person is told. */
async function reload(bus: Bus, path: string, reading: Reading): Promise<void> {
  try {
    // An empty file is far more often a failed save than a wish for the defaults.
    if (reading.text?.trim() === "")
      throw new HoldpointError("invalid_request", `${path} is empty. For the defaults, write {}.`);
    await load(bus, path, reading);
  } catch (error) {
    if (!(error instanceof HoldpointError) || error.code !== "invalid_request") throw error;
    const message = redact(`The policy file was not loaded, and the last good one stays in force.\n${error.message}`);
    const changedAt = await stat(path).then(({ mtimeMs }) => mtimeMs, Date.now);
    bus.log.error(message);
    await bus.record(
      newEvent({ type: "alert", data: { kind: "bad_policy", message } }, {}, sha256(`${changedAt} ${message}`)),
    );
  }
}

/** A file counts once it has read the same twice, so one that is being written is not taken half-way. */
async function follow(bus: Bus, path: string, first: Reading): Promise<void> {
  let [handled, last] = [first, first];
  while (await sleep(POLL_MS, true, { signal: bus.lifetime.stopping }).catch(() => false)) {
    const reading = await read(path);
    try {
      if (isSame(reading, last) && !isSame(reading, handled)) {
        await reload(bus, path, reading);
        handled = reading;
      }
    } catch (err) {
      bus.log.warn({ err }, "Cannot publish the changed policy yet; trying again.");
    }
    last = reading;
  }
}

/** Puts the policy file, or the default, in force for the whole fleet, and keeps following the file. */
export async function publishPolicy({ bus, env }: ServiceContext): Promise<void> {
  if (!env.HOLDPOINT_POLICY) return publish(bus, { text: "" });
  const path = resolve(env.HOLDPOINT_POLICY);
  const reading = await read(path);
  const active = await (await bus.store(policyBucket)).get(ACTIVE_POLICY);
  // A replica that restarts while the file is broken carries on with the last good policy, as the others do.
  const hasLastGood = active?.path === path && active.text !== reading.text;
  await (hasLastGood ? reload : load)(bus, path, reading);
  bus.lifetime.track(follow(bus, path, reading));
}
