import { parse } from "yaml";
import { canonicalJson, HoldpointError, messageOf, sha256, validate } from "#protocol";
import type { Policy } from "../policy.ts";
import { settingsSchema } from "../schema/policy.ts";

export function parsePolicy(text: string, fileName: string): Policy {
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    throw new HoldpointError("invalid_request", `${fileName} is not valid YAML: ${messageOf(error)}`);
  }
  const settings = validate(settingsSchema, value, `policy ${fileName}`);
  return { hash: sha256(canonicalJson(settings)), settings };
}
