import { redact, redactAction } from "#effects";
import { approvalOf, type ProposalRecord, requestInFull, requestSummary } from "#lifecycle";
import type { RequestDetail, RequestSummary } from "#protocol";
import type { Proposals } from "../proposals.ts";

/** The request that a proposal waits on: its own, or the one that it has joined. */
export async function requestOf(proposals: Proposals, record: ProposalRecord): Promise<ProposalRecord> {
  const { joined } = approvalOf(record);
  return joined ? proposals.get({ agent: record.agent, id: joined }) : record;
}

/** The proposals whose own request waits for an answer, oldest first. */
export async function openRecords(proposals: Proposals): Promise<ProposalRecord[]> {
  return (await proposals.pending()).filter(({ approval }) => !approval?.joined);
}

export async function openRequests(proposals: Proposals): Promise<RequestSummary[]> {
  return (await openRecords(proposals)).map((record) => requestSummary(record, Date.now()));
}

/** For an approver, through the gateway. */
export async function rawRequestDetail(proposals: Proposals, record: ProposalRecord): Promise<RequestDetail> {
  return requestInFull(record, await proposals.vault.open(record.detail), Date.now());
}

/** With the whole action, unshortened but without its secrets. For chat. */
export async function requestDetail(proposals: Proposals, record: ProposalRecord): Promise<RequestDetail> {
  const raw = await rawRequestDetail(proposals, record);
  return { ...raw, action: redactAction(raw.action), reason: raw.reason && redact(raw.reason) };
}
