import { randomBytes } from "node:crypto";
import { z } from "zod";
import {
  agentNewsQueue,
  agentsBucket,
  classifiedQueue,
  elevationsBucket,
  endElevation,
  LivePolicy,
  Mirror,
  peopleBucket,
} from "#bus";
import { redact } from "#effects";
import { elevationProposal, endOf, enrolmentOf, type StoredElevation } from "#lifecycle";
import {
  actionDigest,
  type Elevation,
  elevationRequestSchema,
  elevationSchema,
  HoldpointError,
  isoTime,
  listedRequestSchema,
  nameSchema,
  ROLES,
} from "#protocol";
import { termsOfElevation } from "#rules";
import { isOperator } from "../access.ts";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { listOne } from "../listing.ts";

const acting = { access: ["operator", "approver"] } as const;
const params = z.object({ id: nameSchema });

export async function elevationRoutes(app: App, dependencies: Dependencies): Promise<void> {
  const { bus, proposals } = dependencies;
  const [policy, agents, people, elevations] = await Promise.all([
    bus.once(LivePolicy, () => LivePolicy.open(bus)),
    Mirror.shared(bus, agentsBucket),
    Mirror.shared(bus, peopleBucket),
    Mirror.shared(bus, elevationsBucket),
  ]);

  const asItStands = (stored: StoredElevation): Elevation => ({
    ...stored.elevation,
    ended: endOf(stored, { agents, people }, Date.now()),
  });

  const notStarted = async (id: string): Promise<HoldpointError> => {
    const request = await proposals.locate(id).catch(() => undefined);
    const message = request?.elevates
      ? `The elevation ${id} has not begun: its request is ${request.state}. \`holdpoint pending ${id}\` shows it.`
      : `There is no elevation ${id}. \`holdpoint elevations\` lists them.`;
    return new HoldpointError("not_found", message);
  };

  app.post(
    "/v1/elevations",
    {
      config: acting,
      schema: {
        summary: "Ask to lift rules or routes for one agent in one place. The answer is the request, which waits",
        body: elevationRequestSchema,
        response: { 200: listedRequestSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => {
      const { caller, callers, body } = request;
      const { agent } = body;
      await Promise.all([agents.refresh(agent), policy.refresh()]);
      const enrolment = enrolmentOf(agents, agent, Date.now());
      if (!enrolment) {
        const message = `There is no agent ${agent}, or it has been revoked or has expired. \`holdpoint agents list\` shows which there are.`;
        throw new HoldpointError("not_found", message);
      }
      const asker = { name: caller.name, isOperator: isOperator(request) };
      const terms = termsOfElevation(policy.current, { ...body, reason: redact(body.reason) }, asker);
      const detail = elevationProposal(policy.current, { ...terms, enrolment });
      const ref = { agent, id: `elevation-${randomBytes(6).toString("hex")}` };
      const { state, reasons, next } = await bus.ask(classifiedQueue, {
        ...ref,
        digest: actionDigest({ agent, action: detail.proposal.action, context: detail.context, execute: false }),
        receivedAt: Date.now(),
        policyHash: policy.current.hash,
        detail: await proposals.vault.seal(detail),
      });
      if (state === "blocked") throw new HoldpointError("conflict", `Nobody was asked. ${reasons[0]?.message}`);
      if (state !== "pending") throw new HoldpointError("conflict", next);
      return listOne(dependencies, callers, await proposals.get(ref));
    },
  );

  app.get(
    "/v1/elevations",
    {
      config: { access: ROLES },
      schema: {
        summary: "List elevations, newest first. /v1/audit/activity?elevation=ID has what was done under one",
        querystring: z.object({ ended: z.stringbool().optional().describe("Also those that have ended.") }),
        response: { 200: z.array(elevationSchema), ...ERROR_RESPONSES },
      },
    },
    ({ query }) =>
      elevations
        .values()
        .map(asItStands)
        .filter(({ ended }) => query.ended || !ended)
        .sort((first, second) => second.since.localeCompare(first.since)),
  );

  app.get(
    "/v1/elevations/:id",
    {
      config: { access: ROLES },
      schema: { summary: "Read an elevation", params, response: { 200: elevationSchema, ...ERROR_RESPONSES } },
    },
    async ({ params: { id } }) => {
      const stored = await elevations.refresh(id);
      if (!stored) throw await notStarted(id);
      return asItStands(stored);
    },
  );

  app.delete(
    "/v1/elevations/:id",
    {
      config: acting,
      schema: {
        summary: "End an elevation now, or withdraw its request",
        params,
        response: {
          200: z.union([elevationSchema, z.object({ id: z.string(), withdrawn: z.literal(true) })]),
          ...ERROR_RESPONSES,
        },
      },
    },
    async ({ caller: { name: by }, params: { id } }) => {
      const request = (await elevations.refresh(id)) ? undefined : await proposals.locate(id).catch(() => undefined);
      if (request?.elevates) {
        // It may be approved meanwhile, and is then ended below.
        const { state } = await bus.ask(agentNewsQueue, { type: "cancel", agent: request.agent, id, by });
        if (state === "cancelled") return { id, withdrawn: true as const };
      }
      const stored = await elevations.refresh(id);
      const end = stored && (asItStands(stored).ended ?? { at: isoTime(), by, why: `${by} ended it.` });
      const ended = end && (await endElevation(bus, id, end));
      if (!ended) throw await notStarted(id);
      await elevations.refresh(id);
      return ended;
    },
  );
}
