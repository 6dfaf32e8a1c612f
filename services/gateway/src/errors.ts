import type { FastifyError } from "fastify";
import { explainOutage } from "#bus";
import { errorReplySchema, HoldpointError, MAX_PROPOSAL_BYTES, tooLarge } from "#protocol";

/** Spread into each route's `response` schemas. */
export const ERROR_RESPONSES = { default: errorReplySchema };

/** The error as the caller should see it, or nothing where the fault is ours. */
export function userError(error: FastifyError): HoldpointError | undefined {
  if (error.statusCode === 413) return tooLarge("request", MAX_PROPOSAL_BYTES);
  const explained = explainOutage(error);
  if (explained instanceof HoldpointError) return explained;
  const callersFault = error.statusCode !== undefined && error.statusCode < 500;
  return callersFault
    ? new HoldpointError("invalid_request", `${error.message}. Correct it and try again.`)
    : undefined;
}
