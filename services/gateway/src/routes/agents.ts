import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { LivePolicy } from "#bus";
import {
  agentCredentialsSchema,
  enrolledAgentSchema,
  exchangedSchema,
  exchangeSchema,
  HoldpointError,
  nameSchema,
  newAgentSchema,
  rotatedSchema,
  rotationSchema,
} from "#protocol";
import { isOperator } from "../access.ts";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { withinBounds } from "../identity/enrollers.ts";
import { Issuers } from "../identity/issuers.ts";
import { listAgents } from "../identity/list-agents.ts";
import { peopleRoutes } from "./people.ts";

const config = { access: ["operator"] } as const;
const params = z.object({ name: nameSchema });

export async function agentRoutes(app: App, dependencies: Dependencies): Promise<void> {
  const { bus, env, agents, refusals } = dependencies;
  const policy = await bus.once(LivePolicy, () => LivePolicy.open(bus));
  const issuers = new Issuers();
  const urlOf = ({ protocol, host }: FastifyRequest): string =>
    env.HOLDPOINT_PUBLIC_URL?.replace(/\/+$/, "") || `${protocol}://${host}`;
  peopleRoutes(app, dependencies);

  app.get(
    "/v1/agents",
    {
      config,
      schema: {
        summary: "List agents, with their last use and expiry",
        response: { 200: z.array(enrolledAgentSchema), ...ERROR_RESPONSES },
      },
    },
    () => listAgents(bus, policy.current),
  );

  app.post(
    "/v1/agents",
    {
      config: { access: ["operator", "enroller"] },
      schema: {
        summary: "Register an agent and issue its credentials",
        body: newAgentSchema,
        response: { 200: agentCredentialsSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => {
      const { caller, body } = request;
      const wanted = caller.kind === "person" && !isOperator(request) ? withinBounds(caller, body) : body;
      if (wanted instanceof HoldpointError) throw await refusals.refuse(request, wanted, caller);
      return { ...(await agents.add(wanted, caller.name, isOperator(request))), httpUrl: urlOf(request) };
    },
  );

  app.post(
    "/v1/exchange",
    {
      config: { access: "public" },
      schema: {
        summary: "Exchange an OIDC token from a trusted issuer for an agent's short-lived credentials",
        security: [],
        body: exchangeSchema,
        response: { 200: exchangedSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => {
      try {
        const vouched = await issuers.vouch(policy.current.settings, request.body.token);
        return { ...(await agents.exchange(vouched)), httpUrl: urlOf(request) };
      } catch (error) {
        if (!(error instanceof HoldpointError) || error.code === "unavailable") throw error;
        // A signature cannot be guessed, and one job that is set up wrongly must not lock out a fleet behind its address.
        throw await refusals.refuse(request, error, undefined, true);
      }
    },
  );

  app.post(
    "/v1/agents/:name/rotate",
    {
      config,
      schema: {
        summary: "Issue new credentials for an agent. The old ones work until the overlap ends",
        params,
        body: rotationSchema,
        response: { 200: agentCredentialsSchema.extend(rotatedSchema.shape), ...ERROR_RESPONSES },
      },
    },
    async (request) => ({
      ...(await agents.rotate(request.params.name, request.body, request.caller.name)),
      httpUrl: urlOf(request),
    }),
  );

  app.post(
    "/v1/agents/:name/readmit",
    {
      config,
      schema: {
        summary: "Let an issuer or an enroller use a revoked agent's name again",
        params,
        response: { 200: z.object({ name: z.string(), revoked: z.literal(false) }), ...ERROR_RESPONSES },
      },
    },
    async ({ caller, params: { name } }) => {
      await agents.readmit(name, caller.name);
      return { name, revoked: false as const };
    },
  );

  app.delete(
    "/v1/agents/:name",
    {
      config,
      schema: {
        summary: "Revoke an agent's credentials",
        params,
        response: { 200: z.object({ name: z.string(), revoked: z.literal(true) }), ...ERROR_RESPONSES },
      },
    },
    async ({ caller, params: { name } }) => {
      await agents.revoke(name, caller.name);
      return { name, revoked: true as const };
    },
  );
}
