import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { castVote, grantPreviewCall, openRecords, previewEdit, rawRequestDetail, requestOf, VoteStored } from "#bus";
import { type ProposalRecord, refOf } from "#lifecycle";
import {
  actionSchema,
  ballotSchema,
  editPreviewSchema,
  grantBoundsSchema,
  grantTermsSchema,
  HoldpointError,
  listedRequestSchema,
  nameSchema,
  openedRequestSchema,
} from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { listAll, listOne } from "../listing.ts";
import { withinReach } from "../reach.ts";
import { grantRoutes } from "./grants.ts";
import { agentQuery, proposalParams } from "./proposals.ts";

const reading = { access: ["approver", "operator"] } as const;
const answering = { access: ["approver"] } as const;
const oneRequest = { params: proposalParams, querystring: agentQuery };
const waitForCount = z.coerce
  .number<string>()
  .min(0)
  .max(60)
  .optional()
  .describe("Seconds after which a vote that is stored, and not yet counted, gives 202.");

type Named = FastifyRequest<{ Params: { id: string }; Querystring: { agent?: string } }>;

async function find(
  { proposals }: Dependencies,
  { params, query }: Pick<Named, "params" | "query">,
): Promise<ProposalRecord> {
  return requestOf(proposals, await proposals.locate(params.id, query.agent));
}

async function findReadable(dependencies: Dependencies, request: Named): Promise<ProposalRecord> {
  return withinReach(dependencies, request, await find(dependencies, request));
}

export function approvalRoutes(app: App, dependencies: Dependencies): void {
  requestRoutes(app, dependencies);
  previewRoutes(app, dependencies);
  grantRoutes(app, dependencies);
}

function requestRoutes(app: App, dependencies: Dependencies): void {
  const { proposals } = dependencies;

  app.get(
    "/v1/requests",
    {
      config: reading,
      schema: {
        summary: "List pending requests, oldest first",
        querystring: z.object({ agent: nameSchema.optional(), group: z.string().optional() }),
        response: { 200: z.array(listedRequestSchema), ...ERROR_RESPONSES },
      },
    },
    async ({ callers, query }) => {
      const chosen = (await openRecords(proposals)).filter(
        ({ agent, approval }) =>
          agent === (query.agent ?? agent) && approval?.group === (query.group ?? approval?.group),
      );
      return listAll(dependencies, callers, chosen);
    },
  );

  app.get(
    "/v1/requests/:id",
    {
      config: reading,
      schema: {
        summary: "Read a request in full, pending or not. The action is not redacted",
        ...oneRequest,
        response: { 200: openedRequestSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => {
      const record = await findReadable(dependencies, request);
      return {
        ...(await rawRequestDetail(proposals, record)),
        ...(await listOne(dependencies, request.callers, record)),
      };
    },
  );

  app.post(
    "/v1/requests/:id/votes",
    {
      config: answering,
      schema: {
        summary: "Approve, reject or modify. A vote that is not counted is an error",
        params: proposalParams,
        querystring: agentQuery.extend({ wait: waitForCount }),
        body: ballotSchema,
        response: { 200: listedRequestSchema, 202: listedRequestSchema, ...ERROR_RESPONSES },
      },
    },
    async (request, reply) => {
      const { caller, callers, body, query } = request;
      const seen = await find(dependencies, request);
      const waitMs = query.wait === undefined ? undefined : query.wait * 1000;
      const counted = await castVote(dependencies, seen, { person: caller.name }, body, waitMs).catch(
        (error: unknown) => (error instanceof VoteStored && waitMs !== undefined ? undefined : Promise.reject(error)),
      );
      if (!counted) return reply.code(202).send(await listOne(dependencies, callers, await proposals.get(seen)));
      const { record, refusal } = counted;
      if (!refusal) return listOne(dependencies, callers, record);
      const code = refusal.code === "unauthorised" ? "forbidden" : "conflict";
      throw new HoldpointError(code, `Your answer to ${record.id} was not counted: ${refusal.why}.`);
    },
  );
}

function previewRoutes(app: App, dependencies: Dependencies): void {
  app.post(
    "/v1/requests/:id/edit-preview",
    {
      config: answering,
      schema: {
        summary: "See how an edited action would be decided. Nothing changes",
        ...oneRequest,
        body: z.strictObject({ action: actionSchema }),
        response: { 200: editPreviewSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => previewEdit(dependencies, await findReadable(dependencies, request), request.body.action),
  );

  app.post(
    "/v1/requests/:id/grant-preview",
    {
      config: answering,
      schema: {
        summary: "See what a standing grant would allow. To save it, send the same bounds with an approval",
        ...oneRequest,
        body: grantBoundsSchema,
        response: { 200: grantTermsSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) =>
      dependencies.bus.call(grantPreviewCall, {
        ...refOf(await findReadable(dependencies, request)),
        bounds: request.body,
      }),
  );
}
