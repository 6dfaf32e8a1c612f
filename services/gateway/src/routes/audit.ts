import { Readable } from "node:stream";
import { z } from "zod";
import { auditCall, callAtLength } from "#bus";
import {
  AUDIT_QUESTIONS,
  type AuditEvent,
  type AuditQuestion,
  importRequestSchema,
  ROLES,
  type Role,
  validate,
} from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";

const FILE_TYPES: Record<string, string> = {
  csv: "text/csv; charset=utf-8",
  parquet: "application/vnd.apache.parquet",
};

const NARROWER_ACCESS: Partial<Record<AuditQuestion, Role[]>> = {
  sql: ["operator"],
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

function questionRoute(app: App, { bus }: Dependencies, name: AuditQuestion): void {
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
      const pieces = callAtLength(bus, auditCall, { name, params });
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
