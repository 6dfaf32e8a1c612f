import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { HoldpointError, MAX_POLICY_FILE_BYTES, messageOf, sizeInWords } from "#protocol";
import { compilePolicy, defaultPolicy, type Policy, type Settings } from "#rules";
import { fileNameFor, parseObject, readText, writeRecord } from "../state.ts";

/** Set by the hook's build. Another build may read the same file differently, so it does not share the cache. */
declare const HOOK_BUILD: string | undefined;

/** The text of a policy, or of its cases. */
export function readPolicyFile(path: string, what = "the policy file"): string {
  try {
    if (statSync(path).size <= MAX_POLICY_FILE_BYTES) return readFileSync(path, "utf8");
  } catch (error) {
    throw new HoldpointError("invalid_request", `Cannot read ${what}: ${messageOf(error)}. Check its path.`);
  }
  const limit = sizeInWords(MAX_POLICY_FILE_BYTES);
  throw new HoldpointError("too_large", `${path} is too large: the limit is ${limit}. Shorten it.`);
}

async function parse(text: string, path: string): Promise<Policy> {
  return (await import("./parse-policy.ts")).parsePolicy(text, path);
}

export async function loadPolicy(path: string | undefined, state: string): Promise<Policy> {
  if (!path) return defaultPolicy;
  const text = readPolicyFile(path);
  if (typeof HOOK_BUILD === "undefined") return parse(text, path);
  const cachePath = join(state, "cache", `policy-${fileNameFor(path)}.json`);
  const cached = parseObject(readText(cachePath) ?? "");
  if (cached?.text === text && cached.build === HOOK_BUILD) {
    return compilePolicy(cached.settings as Settings, String(cached.hash), new Map());
  }
  const policy = await parse(text, path);
  const { settings, hash } = policy;
  // Compiled CEL cannot be stored.
  if (!settings.rules?.some((rule) => rule.when ?? rule.cost))
    writeRecord(cachePath, { build: HOOK_BUILD, text, settings, hash });
  return policy;
}
