import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ACTIVE_POLICY, type Bus, checkPolicySize, type PolicySource, policyBucket, type ServiceContext } from "#bus";
import { redact } from "#effects";
import { clip, HoldpointError, messageOf, newEvent, sha256 } from "#protocol";
import { defaultPolicy, parsePolicy } from "#rules";
import { authorOf } from "./policy-author.ts";

// Reading by path follows editors that rename and the links that Kubernetes swaps, which a watch on the file does not.
const POLL_MS = 250;
/** In JSON no character takes more than six bytes, so this many fit in a 1 MB message. */
const LONGEST_RECORDED = 100_000;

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

/** One write puts a policy in force for the whole fleet. It is not made if another replica has written since `revision`. */
async function publish(bus: Bus, source: PolicySource, hash: string, revision: number): Promise<boolean> {
  const { path, text } = source;
  const ofFile =
    path === undefined ? {} : { text: clip(redact(text), LONGEST_RECORDED), ...(await authorOf(path, text)) };
  const data = { policyHash: hash, source: path ?? "default", ...ofFile };
  // Replicas that see the same change give it the same id, so it is recorded once.
  await bus.record(newEvent({ type: "policy_changed", data }, {}, `policy/${revision}/${hash}`));
  return (await (await bus.store(policyBucket)).swap(ACTIVE_POLICY, source, revision)) !== undefined;
}

async function load(bus: Bus, path: string, { text, problem }: Reading): Promise<void> {
  if (text === undefined) throw new HoldpointError("invalid_request", problem ?? "");
  const source = { text, path };
  checkPolicySize(source, bus.maxPayload);
  const { hash } = parsePolicy(text, path);
  const store = await bus.store(policyBucket);
  for (;;) {
    const { value: active, revision } = await store.entry(ACTIVE_POLICY);
    if ((active?.text === text && active.path === path) || (await publish(bus, source, hash, revision))) return;
  }
}

/** A bad file changes nothing, and a person is told. */
async function reload(bus: Bus, path: string, reading: Reading): Promise<void> {
  try {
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

/** Puts the policy file in force for the whole fleet, and keeps following it. With no file, what is in force stays. */
export async function publishPolicy({ bus, env }: ServiceContext): Promise<void> {
  const { value: active, revision } = await (await bus.store(policyBucket)).entry(ACTIVE_POLICY);
  if (!env.HOLDPOINT_POLICY) {
    if (!active || (active.path && env.HOLDPOINT_SOLE_REPLICA))
      await publish(bus, { text: "" }, defaultPolicy.hash, revision);
    else if (active.path)
      bus.log.warn(`HOLDPOINT_POLICY is not set, so this replica decides by the fleet's policy, from ${active.path}.`);
    return;
  }
  const path = resolve(env.HOLDPOINT_POLICY);
  const reading = await read(path);
  // A replica that restarts while the file is broken carries on with the last good policy, as the others do.
  await (active?.path === path ? reload : load)(bus, path, reading);
  bus.lifetime.track(follow(bus, path, reading));
}
