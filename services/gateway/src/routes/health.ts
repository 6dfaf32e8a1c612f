import { z } from "zod";
import { isAlive, metricsRegistry, pingCall, readMetrics, SERVICES } from "#bus";
import type { App, Dependencies } from "../dependencies.ts";

const livenessSchema = z.object({ ok: z.boolean() });
const readinessSchema = z.object({ ready: z.boolean(), services: z.record(z.string(), z.boolean()) });
const config = { access: "public" } as const;

export function healthRoutes(app: App, { bus }: Dependencies): void {
  app.get("/openapi.json", { config, schema: { hide: true } }, async () => app.swagger());

  app.get(
    "/metrics",
    { config: { access: ["operator", "analyst"] }, schema: { summary: "This process's Prometheus metrics" } },
    async (_request, reply) => reply.type(metricsRegistry.contentType).send(await readMetrics()),
  );

  app.get(
    "/healthz",
    {
      config,
      schema: {
        summary: "Whether the gateway is alive",
        security: [],
        response: { 200: livenessSchema, 503: livenessSchema },
      },
    },
    async (_request, reply) => reply.code(isAlive() ? 200 : 503).send({ ok: isAlive() }),
  );

  app.get(
    "/readyz",
    {
      config,
      schema: {
        summary: "Whether every service answers",
        security: [],
        response: { 200: readinessSchema, 503: readinessSchema },
      },
    },
    async (_request, reply) => {
      const answers = await Promise.all(
        SERVICES.map(
          async (key) => [key, await bus.call(pingCall, null, { key, timeoutMs: 2000 }).catch(() => false)] as const,
        ),
      );
      const ready = answers.every(([, answered]) => answered);
      return reply.code(ready ? 200 : 503).send({ ready, services: Object.fromEntries(answers) });
    },
  );
}
