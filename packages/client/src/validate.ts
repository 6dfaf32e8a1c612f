import { type Proposal, parseMessage, proposalSchema } from "#protocol";

/** Holds a proposal to the limits and the schema that a server would. */
export function validateProposal(proposal: Proposal): void {
  parseMessage(proposalSchema, JSON.stringify(proposal), "proposal");
}
