import { join } from "node:path";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { InvalidArgumentError } from "commander";
import type { Chunks } from "#bus";
import {
  AUDIT_QUESTIONS,
  type AuditQuestion,
  type AuditReply,
  HoldpointError,
  isoTime,
  jsonLines,
  validate,
} from "#protocol";
import { Gateway } from "../../gateway-client.ts";
import { findRunning } from "../../local/running.ts";
import { errorColours } from "../../output.ts";
import { readStateFile, stateDir } from "../../state-folder.ts";

type Params = Record<string, unknown>;

/** Asks the gateway, or reads the state folder itself while no `up` serves it. */
export async function* ask(name: AuditQuestion, given: Params): Chunks {
  const { route, params: schema } = AUDIT_QUESTIONS[name];
  const params: Params = validate(schema, given, "command");
  if (params.since && params.until && params.since >= params.until) {
    throw new HoldpointError("invalid_request", "The period is empty: --since must be earlier than --until.");
  }
  const offline = !process.env.HOLDPOINT_URL && !(await findRunning(stateDir()));
  const answer = offline ? await fromStateFolder(name, params) : undefined;
  yield* answer ?? fromGateway(route, params);
}

async function* fromGateway(route: string, { id, ...params }: Params): Chunks {
  const [method = "", path = ""] = route.split(" ");
  const request = method === "GET" ? { query: params as Record<string, string> } : { body: params };
  const gateway = await Gateway.as("operator");
  const response = await gateway.open(method, path.replace(":id", encodeURIComponent(String(id))), request);
  try {
    yield* response;
  } catch {
    throw new HoldpointError("unavailable", "The answer broke off. Check the audit service's log, and try again.");
  }
}

async function fromStateFolder(name: AuditQuestion, params: Params): Promise<Chunks | undefined> {
  const [{ rootSecretsSchema, secretsFor }, { answerOffline }] = await Promise.all([
    import("#bus"),
    import("#services/audit"),
  ]);
  const root = await readStateFile(join(stateDir(), "secrets.json"), rootSecretsSchema);
  if (!root) return undefined;
  console.error(errorColours.dim("Holdpoint is not running. Reading its state folder, without any backlog in NATS."));
  const { keys } = await secretsFor(root, "audit");
  return answerOffline({ env: process.env, stateDir: stateDir(), keys }, name, params);
}

export function askJson<Name extends AuditQuestion>(name: Name, params: Params = {}): Promise<AuditReply<Name>> {
  return json(Readable.from(ask(name, params))) as Promise<AuditReply<Name>>;
}

export function askLines<Line>(name: AuditQuestion, params: Params): AsyncGenerator<Line> {
  return jsonLines(ask(name, params));
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Reads `30d` as that long ago. A date or time with no offset is in UTC, as the record is. */
export function parseMoment(text: string): string {
  const [, amount, unit = ""] =
    /^(\d{1,4}) ?(s|m|h|d|w)(?:ec(?:ond)?s?|in(?:ute)?s?|ours?|ays?|eeks?)?$/.exec(text) ?? [];
  if (amount) return isoTime(Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0));
  const [, day, time = "00:00", offset = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const moment = new Date(`${day}T${time}${offset}`);
  if (day && moment.toJSON() && new Date(day).toJSON().startsWith(day)) return isoTime(moment.getTime());
  throw new InvalidArgumentError("Use an age such as 30d or 2h, or a time such as 2026-01-31 or 2026-01-31T09:00.");
}
