import { z } from "zod";
import { revokeGrants, standingGrantsBucket } from "#bus";
import { isLive } from "#lifecycle";
import { HoldpointError, nameSchema, type StandingGrant, standingGrantSchema } from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";

const config = { access: ["approver", "operator"] } as const;

export function grantRoutes(app: App, { bus }: Dependencies): void {
  app.get(
    "/v1/grants",
    {
      config,
      schema: {
        summary: "List the standing grants that are in force",
        response: { 200: z.array(standingGrantSchema), ...ERROR_RESPONSES },
      },
    },
    async (): Promise<StandingGrant[]> => {
      const stored = await (await bus.store(standingGrantsBucket)).values();
      return stored.filter((each) => isLive(each, Date.now())).map(({ grant, used }) => ({ ...grant, used }));
    },
  );

  app.delete(
    "/v1/grants/:id",
    {
      config,
      schema: {
        summary: "Revoke a standing grant",
        params: z.object({ id: nameSchema }),
        response: { 200: z.object({ id: z.string(), revoked: z.literal(true) }), ...ERROR_RESPONSES },
      },
    },
    async ({ caller, params: { id } }) => {
      if (await revokeGrants(bus, caller.name, (grant) => grant.id === id)) return { id, revoked: true as const };
      throw new HoldpointError("not_found", `There is no grant ${id}. \`holdpoint grants list\` shows them.`);
    },
  );
}
