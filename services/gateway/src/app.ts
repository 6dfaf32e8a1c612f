import cookie from "@fastify/cookie";
import swagger from "@fastify/swagger";
import { type FastifyError, type FastifyReply, type FastifyRequest, fastify } from "fastify";
import { jsonSchemaTransform, type ZodTypeProvider } from "fastify-type-provider-zod";
import type { z } from "zod";
import { fullDisk, turns } from "#bus";
import {
  ERROR_STATUS,
  HoldpointError,
  MAX_PROPOSAL_BYTES,
  readJson,
  takingNull,
  toErrorReply,
  validate,
} from "#protocol";
import { guardRoutes } from "./access.ts";
import type { App, Dependencies } from "./dependencies.ts";
import { userError } from "./errors.ts";
import { agentRoutes } from "./routes/agents.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { auditRoutes } from "./routes/audit.ts";
import { chatRoutes } from "./routes/chat.ts";
import { consoleRoutes } from "./routes/console.ts";
import { controlRoutes } from "./routes/controls.ts";
import { elevationRoutes } from "./routes/elevations.ts";
import { executionRoutes } from "./routes/execution.ts";
import { healthRoutes } from "./routes/health.ts";
import { proposalRoutes } from "./routes/proposals.ts";
import { signInRoutes } from "./routes/sign-in.ts";
import { streamRoutes } from "./routes/streams.ts";

const ROUTES = [
  healthRoutes,
  proposalRoutes,
  agentRoutes,
  approvalRoutes,
  auditRoutes,
  controlRoutes,
  elevationRoutes,
  executionRoutes,
  streamRoutes,
  chatRoutes,
  signInRoutes,
  consoleRoutes,
];

/** A body this small is quick to parse. It may be a cancellation, which must not wait behind its agent's proposals. */
const PROMPT_BYTES = 4096;

const SAFETY_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script-src", "style-src", "img-src", "connect-src"].map((kind) => `${kind} 'self'`),
    ...["base-uri", "form-action", "frame-ancestors", "trusted-types"].map((kind) => `${kind} 'none'`),
    "require-trusted-types-for 'script'",
  ].join("; "),
  "cache-control": "no-store",
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

/** A gateway that is stopping answers the requests that it has, and turns new ones away to another replica. */
function finishBeforeStopping({ lifetime }: Dependencies["bus"], reply: FastifyReply): void {
  if (lifetime.stopping.aborted) {
    reply.header("connection", "close");
    throw new HoldpointError("unavailable", "This gateway is stopping. Send the request again in a moment.");
  }
  if (!reply.raw.closed) lifetime.track(new Promise((resolve) => reply.raw.once("close", resolve)));
}

export async function createApp(dependencies: Dependencies): Promise<App> {
  const { bus, env } = dependencies;
  const app = fastify({
    bodyLimit: MAX_PROPOSAL_BYTES,
    routerOptions: { maxParamLength: 512 },
    trustProxy: env.HOLDPOINT_TRUSTED_PROXIES || false,
    forceCloseConnections: true,
  }).withTypeProvider<ZodTypeProvider>();

  // Every body is JSON, whatever it is labelled: `curl -d` labels it a form.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, async ({ caller }: FastifyRequest, body: Buffer) => {
    const read = (): unknown => (body.length === 0 ? undefined : readJson(body, "request"));
    return caller?.kind === "agent" && body.length > PROMPT_BYTES ? turns.take(caller.name, 0, read) : read();
  });
  app.setValidatorCompiler<z.ZodType>(({ schema }) => (value) => {
    try {
      return { value: validate(schema, value, "request") };
    } catch (error) {
      return { error: error as HoldpointError };
    }
  });
  app.setSerializerCompiler(() => (value) => JSON.stringify(value));

  await app.register(cookie);
  app.addHook("onRequest", async (_request, reply) => void reply.headers(SAFETY_HEADERS));
  app.addHook("onRequest", async (_request, reply) => finishBeforeStopping(bus, reply));
  app.decorateRequest("caller");
  app.addHook("onRequest", guardRoutes(dependencies));
  app.setNotFoundHandler(() => {
    throw new HoldpointError("not_found", "There is no such route. /openapi.json lists them.");
  });
  app.setErrorHandler((thrown: FastifyError, _request, reply) => {
    const known = userError(thrown);
    if (!known) bus.log.error({ err: thrown }, "A request failed.");
    const isOurs = !known || known.code === "unavailable" || known.code === "internal";
    const error = (isOurs && fullDisk(dependencies.env)) || known;
    const body = toErrorReply(error);
    return reply.code(ERROR_STATUS[body.error.code]).send(body);
  });

  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Holdpoint", version: "1" },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: (route) => {
      const { schema, url } = jsonSchemaTransform(route);
      return {
        url,
        schema: schema?.body ? { ...schema, body: takingNull(schema.body as Record<string, unknown>) } : schema,
      };
    },
  });
  for (const routes of ROUTES) await routes(app, dependencies);
  return app;
}
