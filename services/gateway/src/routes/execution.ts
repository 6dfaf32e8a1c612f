import { z } from "zod";
import { liveOutputCall } from "#bus";
import { HoldpointError, idSchema, liveOutputSchema, previewSchema, undoReportSchema } from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { withinReach } from "../reach.ts";
import { orderUndo } from "../undo.ts";
import { agentQuery, proposalParams } from "./proposals.ts";

const offset = z.coerce.number<string>().int().nonnegative().default(0).describe("How many UTF-16 units to skip.");
const sessionParams = z.object({ session: idSchema });
const people = { access: ["approver", "operator"] } as const;
const undoResponse = { 200: undoReportSchema, ...ERROR_RESPONSES };

export function executionRoutes(app: App, dependencies: Dependencies): void {
  const { bus, proposals } = dependencies;

  app.get(
    "/v1/proposals/:id/output",
    {
      config: { access: ["agent"] },
      schema: {
        summary: "Read what a running action has printed so far",
        params: proposalParams,
        querystring: z.object({ stdout: offset, stderr: offset }),
        response: { 200: liveOutputSchema, ...ERROR_RESPONSES },
      },
    },
    async ({ caller, params: { id }, query }) => {
      const nothing = { stdout: "", stderr: "" };
      const { state, execution } = await proposals.get({ agent: caller.name, id });
      if (state !== "running" || !execution?.run) return nothing;
      // The run may end at any moment, and then its result has the rest.
      return bus.call(liveOutputCall, query, { key: execution.run }).catch(() => nothing);
    },
  );

  app.get(
    "/v1/changes/:id",
    {
      config: people,
      schema: {
        summary: "Read an action's preview: the files, rows or objects that it changes, with their diffs",
        params: proposalParams,
        querystring: agentQuery,
        response: { 200: previewSchema, ...ERROR_RESPONSES },
      },
    },
    async (request) => {
      const { id } = request.params;
      const record = await withinReach(dependencies, request, await proposals.locate(id, request.query.agent));
      const { counts, changes } = record.execution ?? record.reported ?? {};
      if (counts && changes) return { impact: counts, ...(await proposals.vault.open(changes)) };
      throw new HoldpointError("not_found", `No changes were measured for ${id}. Its status says what is known.`);
    },
  );

  app.post(
    "/v1/proposals/:id/undo",
    {
      config: { access: ["operator"] },
      schema: { summary: "Undo an action", params: proposalParams, querystring: agentQuery, response: undoResponse },
    },
    async ({ caller, params: { id }, query }) => {
      const { agent } = await proposals.locate(id, query.agent);
      return (await orderUndo(dependencies, { agent, id }, caller.name)) ?? nothingToUndo(id);
    },
  );

  app.post(
    "/v1/sessions/:session/undo",
    {
      config: { access: ["operator"] },
      schema: {
        summary: "Undo an agent session",
        params: sessionParams,
        querystring: agentQuery,
        response: undoResponse,
      },
    },
    async ({ caller, params: { session }, query: { agent } }) =>
      (await orderUndo(dependencies, { agent, session }, caller.name)) ?? nothingToUndo(`the session ${session}`),
  );

  app.post(
    "/v1/sessions/:session/end",
    {
      config: { access: ["agent"] },
      schema: {
        summary: "Say how a session ended, so that the policy can revert a failed one",
        params: sessionParams,
        body: z.strictObject({ outcome: z.enum(["succeeded", "failed"]) }),
        response: undoResponse,
      },
    },
    async ({ caller, params: { session }, body }) =>
      (body.outcome === "failed" && (await orderUndo(dependencies, { agent: caller.name, session }))) || { undone: [] },
  );
}

function nothingToUndo(what: string): never {
  const why = "It changed nothing through the executor, was not applied, or has been undone already.";
  throw new HoldpointError("not_found", `There is nothing to undo for ${what}. ${why}`);
}
