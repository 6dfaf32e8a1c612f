import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { castVote, grantPreviewCall, openRequests, previewEdit, rawRequestDetail, requestOf } from "#bus";
import { type ProposalRecord, refOf, requestSummary } from "#lifecycle";
import {
  actionSchema,
  ballotSchema,
  editPreviewSchema,
  grantBoundsSchema,
  grantTermsSchema,
  HoldpointError,
  nameSchema,
  requestDetailSchema,
  requestSummarySchema,
} from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { withinReach } from "../reach.ts";
import { grantRoutes } from "./grants.ts";
import { agentQuery, proposalParams } from "./proposals.ts";

const reading = { access: ["approver", "operator"] } as const;
const answering = { access: ["approver"] } as const;
const oneRequest = { params: proposalParams, querystring: agentQuery };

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
        response: { 200: z.array(requestSummarySchema), ...ERROR_RESPONSES },
      },
    },
    async ({ query }) =>
      (await openRequests(proposals)).filter(
        ({ agent, group }) => agent === (query.agent ?? agent) && group === (query.group ?? group),
      ),
  );

  app.get(
    "/v1/requests/:id",
    {
      config: reading,
      schema: {
        summary: "Read a request in full, pending or not. The action is not redacted",
        ...oneRequest,
        response: { 200: requestDetailSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => rawRequestDetail(proposals, await findReadable(dependencies, request)),
  );

  app.post(
    "/v1/requests/:id/votes",
    {
      config: answering,
      schema: {
        summary: "Approve, reject or modify. A vote that is not counted is an error",
        ...oneRequest,
        body: ballotSchema,
        response: { 200: requestSummarySchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => {
      const seen = await find(dependencies, request);
      const { record, refusal } = await castVote(dependencies, seen, { person: request.caller.name }, request.body);
      if (!refusal) return requestSummary(record, Date.now());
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
