import { sqlCall, verifyCall } from "#bus";
import { rowsSchema, sqlRequestSchema, verificationSchema } from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";

const config = { access: ["operator"] } as const;

export function auditRoutes(app: App, { bus }: Dependencies): void {
  app.post(
    "/v1/audit/verify",
    { config, schema: { summary: "Check the hash chain", response: { 200: verificationSchema, ...ERROR_RESPONSES } } },
    () => bus.call(verifyCall, null, { timeoutMs: 280_000 }),
  );

  app.post(
    "/v1/audit/sql",
    {
      config,
      schema: {
        summary: "Run a read-only query",
        body: sqlRequestSchema,
        response: { 200: rowsSchema, ...ERROR_RESPONSES },
      },
    },
    ({ body }) => bus.call(sqlCall, body, { timeoutMs: 60_000 }),
  );
}
