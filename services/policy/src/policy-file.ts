import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { ACTIVE_POLICY, compilePolicy, type PolicySource, policyBucket, type ServiceContext } from "#bus";
import { HoldpointError, messageOf, newEvent } from "#protocol";

/** Puts the policy file, or the default, in force for the whole fleet. */
export async function publishPolicy({ bus, env }: ServiceContext): Promise<void> {
  const source = await readSource(env.HOLDPOINT_POLICY);
  const { hash } = compilePolicy(source);
  const store = await bus.store(policyBucket);
  const active = await store.get(ACTIVE_POLICY);
  if (active && active.text === source.text && active.path === source.path) return;
  await bus.record(newEvent({ type: "policy_changed", data: { policyHash: hash, source: source.path ?? "default" } }));
  await store.put(ACTIVE_POLICY, source);
}

async function readSource(file: string | undefined): Promise<PolicySource> {
  if (!file) return { text: "" };
  try {
    return { text: await readFile(file, "utf8"), path: resolve(file) };
  } catch (error) {
    throw new HoldpointError("invalid_request", `Cannot read the policy file: ${messageOf(error)}. Check its path.`);
  }
}
