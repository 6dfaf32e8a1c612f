import { randomUUID } from "node:crypto";
import { z } from "zod";
import { eventSubject, type ProposalRecord, parcel, refOf, statusOf, type Vote, voteStatement, votesQueue } from "#bus";
import { redact } from "#effects";
import {
  type Ballot,
  ballotSchema,
  HoldpointError,
  newEvent,
  type RequestSummary,
  requestDetailSchema,
  requestSummarySchema,
  type Status,
  statusSchema,
} from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { agentQuery, proposalParams } from "./proposals.ts";

const COUNTING_MS = 30_000;
const reading = { access: ["approver", "operator"] } as const;
const oneRequest = { params: proposalParams, querystring: agentQuery };

export function approvalRoutes(app: App, dependencies: Dependencies): void {
  const { proposals } = dependencies;

  app.get(
    "/v1/requests",
    {
      config: reading,
      schema: {
        summary: "List pending requests",
        response: { 200: z.array(requestSummarySchema), ...ERROR_RESPONSES },
      },
    },
    async () => (await proposals.pending()).map(summaryOf),
  );

  app.get(
    "/v1/requests/:id",
    {
      config: reading,
      schema: {
        summary: "Read a request in full",
        ...oneRequest,
        response: { 200: requestDetailSchema, ...ERROR_RESPONSES },
      },
    },
    async ({ params, query }) => {
      const record = await proposals.locate(params.id, query.agent);
      const { proposal, context } = await proposals.vault.open(record.detail);
      return { ...summaryOf(record), action: proposal.action, context, reason: proposal.reason };
    },
  );

  app.post(
    "/v1/requests/:id/votes",
    {
      config: { access: ["approver"] },
      schema: {
        summary: "Approve or reject. A vote that is not counted is an error",
        ...oneRequest,
        body: ballotSchema,
        response: { 200: statusSchema, ...ERROR_RESPONSES },
      },
    },
    async ({ caller, params, query, body }) =>
      castVote(dependencies, await proposals.locate(params.id, query.agent), caller.name, body),
  );
}

function summaryOf({ id, agent, ruling, summary, digest, createdAt, approval }: ProposalRecord): RequestSummary {
  if (!approval) throw new HoldpointError("not_found", `${id} needed no approval. \`holdpoint status\` shows it.`);
  return { id, agent, summary, ...ruling, digest, createdAt, deadline: approval.deadline };
}

async function castVote(
  { bus, keyring, proposals }: Dependencies,
  seen: ProposalRecord,
  voter: string,
  { choice, note, digest = seen.digest }: Ballot,
): Promise<Status> {
  const cast = { voter, choice, channel: "api", note: note && redact(note) };
  const vote: Vote = { ...refOf(seen), ...cast, digest, voteId: randomUUID(), time: new Date().toISOString() };
  let record = seen;
  if (seen.state === "pending" && digest === seen.digest) {
    await bus.send(parcel(votesQueue, { ...refOf(seen), vote: keyring.sign(voteStatement, vote) }));
    record = await proposals.waitFor(seen, ({ state }) => state !== "pending", COUNTING_MS);
    if (record.approval?.counted.includes(vote.voteId)) return statusOf(record);
    if (record.state === "pending") {
      throw new HoldpointError(
        "unavailable",
        "Your answer is stored but not counted yet. Check the approvals service.",
      );
    }
  }
  await bus.record(newEvent({ type: "voted", data: { ...cast, counted: false } }, eventSubject(record)));
  const why = record.state === "pending" ? "the action is not the one that you saw" : `its state is ${record.state}`;
  throw new HoldpointError("conflict", `Your answer to ${record.id} was not counted: ${why}.`);
}
