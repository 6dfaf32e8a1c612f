import type { z } from "zod";
import { tooDeep, tooLarge } from "./bounded.ts";
import { HoldpointError, messageOf } from "./errors.ts";
import { parseExactly } from "./exact-json.ts";
import { MAX_INPUT_BYTES, MAX_NESTING, MAX_PROPOSAL_BYTES } from "./limits.ts";
import { withoutUnsetFields } from "./nulls.ts";
import { measureJson } from "./outline.ts";

const MOST_PROBLEMS_SHOWN = 5;
/** In a proposal, task or ballot, and in an action by itself. */
const TOOL_ARGUMENTS = [["action", "arguments"], ["arguments"]];
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Reads an untrusted JSON message within the size and nesting limits. `what` names it in errors. */
export function readJson(message: Uint8Array | string, what: string): unknown {
  const bytes = typeof message === "string" ? Buffer.byteLength(message) : message.length;
  if (bytes > MAX_PROPOSAL_BYTES) throw tooLarge(what, MAX_PROPOSAL_BYTES);
  let value: unknown;
  try {
    value = parseExactly(typeof message === "string" ? message : utf8.decode(message), TOOL_ARGUMENTS);
  } catch (error) {
    // The engine's message can quote the input, which may hold a secret.
    const position = /at position \d+/.exec(messageOf(error))?.[0];
    const where = position ? ` (${position})` : "";
    throw new HoldpointError("invalid_json", `The ${what} is not valid JSON${where}. Send one JSON object in UTF-8.`);
  }
  checkShape(value, what, 1);
  return value;
}

/** Holds a value of this process to the limits that `readJson` sets for its text. */
export function checkSendable(value: unknown, what: string): void {
  let text: string;
  try {
    text = JSON.stringify(value);
  } catch (error) {
    if (!(error instanceof RangeError)) {
      const next = "Take out circular references and BigInts.";
      throw new HoldpointError("invalid_request", `The ${what} cannot be written as JSON. ${next}`, { cause: error });
    }
    throw /stack/.test(error.message) ? tooDeep(what, MAX_NESTING) : tooLarge(what, MAX_PROPOSAL_BYTES);
  }
  if (Buffer.byteLength(text) > MAX_PROPOSAL_BYTES) throw tooLarge(what, MAX_PROPOSAL_BYTES);
  if (measureJson(text).levels > MAX_NESTING) throw tooDeep(what, MAX_NESTING);
}

export function inputTooLarge(): HoldpointError {
  const next = "Nothing ran. Put it in a file in the workspace, and have the command read that.";
  return new HoldpointError(
    "too_large",
    `Standard input is over the limit of ${MAX_INPUT_BYTES / 2 ** 20} MiB. ${next}`,
  );
}

function checkShape(value: unknown, what: string, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > MAX_NESTING) throw tooDeep(what, MAX_NESTING);
  // Validation drops this key, so an agent would run an action with a field that nobody judged.
  if (Object.hasOwn(value, "__proto__")) {
    throw new HoldpointError("invalid_request", `The ${what} holds a field named __proto__. Rename it.`);
  }
  for (const child of Object.values(value)) checkShape(child, what, depth + 1);
}

/** Checks a value against a schema, and throws an error that names each wrong field. Null is as good as absent. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const parsed = schema.safeParse(withoutUnsetFields(schema, value), { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.slice(0, MOST_PROBLEMS_SHOWN).map(describeIssue).join("; ");
  throw new HoldpointError("invalid_request", `The ${what} is not valid: ${problems}. Correct it and try again.`);
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const field = issue.path.map(String).join(".").slice(0, 200);
  if (issue.code === "unrecognized_keys") {
    const keys = issue.keys.slice(0, MOST_PROBLEMS_SHOWN).map((key) => `${field && `${field}.`}${key.slice(0, 64)}`);
    return `unknown field ${keys.join(", ")}`;
  }
  if (issue.code === "invalid_type" && issue.input === undefined && field) return `${field} is missing`;
  const message = issue.message.replace(/^Invalid input: /, "");
  return field ? `${field}: ${message}` : message;
}

export function parseMessage<Schema extends z.ZodType>(
  schema: Schema,
  message: Uint8Array | string,
  what: string,
): z.output<Schema> {
  return validate(schema, readJson(message, what), what);
}
