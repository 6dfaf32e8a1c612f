import type { ProposalRef } from "#protocol";

export const keyOf = ({ agent, id }: ProposalRef): string => `${agent}/${id}`;
export const requestPath = (id: string): string => `/v1/requests/${encodeURIComponent(id)}`;
