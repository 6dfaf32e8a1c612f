import type { FastifyRequest } from "fastify";
import { mayRead, type ProposalRecord } from "#lifecycle";
import { HoldpointError } from "#protocol";
import type { Dependencies } from "./dependencies.ts";

/** Whether the caller may see a proposal's raw action, changes and output. Every route that gives one asks here. */
export async function reaches(
  { proposals }: Dependencies,
  { callers }: Pick<FastifyRequest, "callers">,
  record: ProposalRecord,
): Promise<boolean> {
  const joined = record.approval?.joined;
  const request = (joined && (await proposals.find({ agent: record.agent, id: joined }))) || record;
  return callers.some((caller) => caller.kind === "person" && mayRead(caller, request, Date.now()));
}

/** The record, or a refusal that is recorded. */
export async function withinReach(
  dependencies: Dependencies,
  request: FastifyRequest,
  record: ProposalRecord,
): Promise<ProposalRecord> {
  if (await reaches(dependencies, request, record)) return record;
  const { caller } = request;
  const message = `${caller.name} may not read ${record.id}: none of its routes has reached them. An operator can.`;
  throw await dependencies.refusals.refuse(request, new HoldpointError("forbidden", message), caller);
}
