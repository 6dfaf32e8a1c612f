import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { auditCall, callAtLength } from "#bus";
import {
  AUDIT_QUESTIONS,
  type AuditEvent,
  type AuditQuestion,
  type AuditReply,
  importRequestSchema,
  type ProposalRow,
  ROLES,
  type Role,
  validate,
} from "#protocol";
import { isOperator } from "../access.ts";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { reaches } from "../reach.ts";

const ERROR_CHARACTERS = 4000;

const FILE_TYPES: Record<string, string> = {
  csv: "text/csv; charset=utf-8",
  parquet: "application/vnd.apache.parquet",
};

const NARROWER_ACCESS: Partial<Record<AuditQuestion, Role[]>> = {
  sql: ["operator", "analyst"],
  verify: ["operator", "analyst"],
  export: ["operator", "analyst"],
  history: ["operator", "analyst"],
};

export function auditRoutes(app: App, dependencies: Dependencies): void {
  for (const name of Object.keys(AUDIT_QUESTIONS)) questionRoute(app, dependencies, name as AuditQuestion);

  app.post(
    "/v1/audit/import",
    {
      config: { access: ["operator"] },
      schema: {
        summary: "Add events from a hook's local trail, marked as imported",
        body: importRequestSchema,
        response: { 200: z.object({ accepted: z.int() }), ...ERROR_RESPONSES },
      },
    },
    async ({ body }) => {
      await dependencies.bus.record(...body.events.map(imported));
      return { accepted: body.events.length };
    },
  );
}

/** A trail is its owner's alone, and may hold what a failed command printed. The record is read by every role. */
function imported(event: AuditEvent): AuditEvent {
  const marked = { ...event, id: `import:${event.id}` };
  return marked.type === "reported" ? { ...marked, data: { ...marked.data, error: undefined } } : marked;
}

/** It comes from the sealed result, so it lasts as long as NATS keeps the proposal, and never enters the record. */
async function errorOf(
  dependencies: Dependencies,
  request: FastifyRequest,
  row: ProposalRow,
): Promise<string | undefined> {
  const { proposals } = dependencies;
  if (row.state !== "failed" || row.imported) return undefined;
  const record = await proposals.find({ agent: row.agent, id: row.proposal_id });
  if (!record?.result || !(await reaches(dependencies, request, record))) return undefined;
  const { stdout, stderr, notes = [] } = await proposals.vault.open(record.result);
  const printed = (stderr.trim() || (notes.length > 0 ? "" : stdout.trim())).slice(-ERROR_CHARACTERS);
  return [printed, ...notes].filter(Boolean).join("\n") || undefined;
}

function questionRoute(app: App, dependencies: Dependencies, name: AuditQuestion): void {
  const question: { route: string; summary: string; params: z.ZodObject; reply?: z.ZodType } = AUDIT_QUESTIONS[name];
  const [method = "", url = ""] = question.route.split(" ");
  const { id, ...others } = question.params.shape;
  const given = z.strictObject(others);
  app.route({
    method,
    url,
    config: { access: NARROWER_ACCESS[name] ?? ROLES },
    schema: {
      summary: question.summary,
      ...(id && { params: z.object({ id }) }),
      ...(method === "GET" ? { querystring: given } : { body: given.nullish() }),
      response: { ...(question.reply && { 200: question.reply }), ...ERROR_RESPONSES },
    },
    async handler(request, reply) {
      const parts = [request.params, method === "GET" ? request.query : request.body];
      const params = validate(question.params, Object.assign({}, ...parts), "request");
      const pieces = callAtLength(dependencies.bus, auditCall, { name, params, viewsOnly: !isOperator(request) });
      if (name === "proposal") {
        const recorded = (await json(Readable.from(pieces))) as AuditReply<"proposal">;
        return { ...recorded, error: await errorOf(dependencies, request, recorded) };
      }
      // Awaited before the headers go, so that a refusal still gets its status.
      const { value: first } = await pieces.next();
      const type = question.reply ? "application/json" : (FILE_TYPES[String(params.format)] ?? "application/x-ndjson");
      return reply.type(type).send(Readable.from(resume(first, pieces), { objectMode: false }));
    },
  });
}

async function* resume(first: Buffer, rest: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield first;
  yield* rest;
}
