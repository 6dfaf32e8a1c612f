import { z } from "zod";
import { revokeGrants } from "#bus";
import { agentCredentialsSchema, isLocalHost, nameSchema, newAgentSchema } from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { peopleRoutes } from "./people.ts";

const config = { access: ["operator"] } as const;

export function agentRoutes(app: App, dependencies: Dependencies): void {
  const { bus, registry } = dependencies;
  peopleRoutes(app, dependencies);

  app.post(
    "/v1/agents",
    {
      config,
      schema: {
        summary: "Register an agent and issue its credentials",
        body: newAgentSchema,
        response: { 200: agentCredentialsSchema, ...ERROR_RESPONSES },
      },
    },
    async ({ caller, body }) => {
      const credentials = await registry.addAgent(body, caller.name);
      // The name may have been a local host's, whose grants are not the new agent's.
      if (isLocalHost(body.name)) await revokeGrants(bus, caller.name, ({ agent }) => agent === body.name);
      return credentials;
    },
  );

  app.delete(
    "/v1/agents/:name",
    {
      config,
      schema: {
        summary: "Revoke an agent's credentials",
        params: z.object({ name: nameSchema }),
        response: { 200: z.object({ name: z.string(), revoked: z.literal(true) }), ...ERROR_RESPONSES },
      },
    },
    async ({ caller, params: { name } }) => {
      await registry.revokeAgent(name, caller.name);
      await revokeGrants(bus, caller.name, ({ agent }) => agent === name);
      return { name, revoked: true as const };
    },
  );
}
