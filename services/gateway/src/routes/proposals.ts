import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { busy, collectStatus, Intake, recordRefusal, requestAsAgent } from "#bus";
import { publicId } from "#effects";
import {
  type AgentVerb,
  idSchema,
  LOCAL_AGENT,
  MAX_PROPOSAL_BYTES,
  nameSchema,
  proposalSchema,
  reportSchema,
  statusSchema,
  toErrorReply,
} from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES, userError } from "../errors.ts";
import { reaches } from "../reach.ts";

export const proposalParams = z.object({ id: idSchema.overwrite(publicId) });
export const agentQuery = z.object({
  agent: nameSchema.optional().describe("For people: whose proposal, where several agents chose the same id."),
});

const statusQuery = agentQuery.extend({
  wait: z
    .union([z.stringbool({ truthy: ["true"], falsy: ["false"] }), z.coerce.number<string>().nonnegative()])
    .optional()
    .describe("Seconds to wait for the proposal to settle, or true."),
});
/** What a body of no stated length counts for. It lets an agent have 256 under way, as many as may wait for a decision. */
const UNSTATED_BYTES = 64 * 1024;
const response = { 200: statusSchema, ...ERROR_RESPONSES };
const config = { access: ["agent"] } as const;

/** The agent protocol over HTTP. Requests go onto the same subjects as those of a NATS agent. */
export function proposalRoutes(app: App, dependencies: Dependencies): void {
  const { bus, proposals, registry } = dependencies;

  /** The local agent's token also follows the proposals that it made under a host's name. */
  const ownerOf = async (id: string, caller: string): Promise<string> => {
    if (caller !== LOCAL_AGENT || (await proposals.find({ agent: caller, id }))) return caller;
    for (const agent of await registry.localHosts()) if (await proposals.find({ agent, id })) return agent;
    return caller;
  };

  const intake = new Intake();

  /** Before the body is read, so that a flood is neither held in memory nor parsed only to be refused. */
  const admit = async ({ caller, headers }: FastifyRequest, reply: FastifyReply): Promise<void> => {
    const bytes = Math.min(Number(headers["content-length"] ?? UNSTATED_BYTES), MAX_PROPOSAL_BYTES);
    const release = intake.admit(caller.name, bytes, Date.now());
    if (!release) throw busy();
    if (reply.raw.closed) release();
    else reply.raw.once("close", release);
  };

  /** A message refused here never reaches the service that would have recorded it. */
  const recordUnread =
    (verb: AgentVerb) =>
    async (request: FastifyRequest, _reply: unknown, error: FastifyError): Promise<void> => {
      const unread = request.body === undefined || "validationContext" in error;
      if (!request.caller || !unread) return;
      const [agent, refusal] = [request.caller.name, toErrorReply(userError(error))];
      if (refusal.error.code !== "busy" || intake.shouldRecord(agent, Date.now()))
        await recordRefusal(bus, { agent }, verb, refusal);
    };

  app.post(
    "/v1/proposals",
    {
      config,
      onRequest: admit,
      onError: recordUnread("propose"),
      schema: { summary: "Propose an action", body: proposalSchema, response },
    },
    ({ caller, body }) =>
      requestAsAgent(bus, caller.name, "propose", body).catch((error: FastifyError) => {
        if (error.code === "busy") intake.coolOff(caller.name, Date.now());
        throw error;
      }),
  );

  app.get(
    "/v1/proposals/:id",
    {
      config: { access: ["agent", "approver", "operator"] },
      schema: { summary: "Read a proposal's status", params: proposalParams, querystring: statusQuery, response },
    },
    async ({ caller, callers, params: { id }, query }) => {
      if (caller.kind === "agent") {
        const agent = await ownerOf(id, caller.name);
        return collectStatus(bus, proposals, await proposals.status({ agent, id }, query.wait));
      }
      const found = await proposals.locate(id, query.agent);
      const status = await proposals.status(found, query.wait);
      // Read again, since an edit may have changed its routes during the wait.
      if (await reaches(dependencies, { callers }, await proposals.get(found))) return status;
      const edit = status.approval?.edit && { ...status.approval.edit, action: undefined };
      return { ...status, approval: status.approval && { ...status.approval, edit }, result: undefined };
    },
  );

  app.post(
    "/v1/proposals/:id/report",
    {
      config,
      onError: recordUnread("report"),
      schema: {
        summary: "Report the outcome of an action that the agent ran",
        params: proposalParams,
        body: reportSchema.partial({ id: true }),
        response,
      },
    },
    async ({ caller, params, body }) =>
      requestAsAgent(bus, await ownerOf(params.id, caller.name), "report", { ...body, id: params.id }),
  );

  app.post(
    "/v1/proposals/:id/cancel",
    { config, schema: { summary: "Withdraw a proposal, or stop its run", params: proposalParams, response } },
    async ({ caller, params }) => requestAsAgent(bus, await ownerOf(params.id, caller.name), "cancel", params),
  );
}
