import { JetStreamApiError } from "@nats-io/jetstream";
import { RequestError, TimeoutError } from "@nats-io/transport-node";
import { HoldpointError } from "#protocol";

const SERVICE_UNAVAILABLE = 503;

/** NATS answers late, or not at all, for some seconds whenever it elects a leader. That is no fault of ours. */
export function explainOutage(error: unknown): unknown {
  const cause = error instanceof Error && error.cause instanceof RequestError ? error.cause : error;
  const isOutage =
    cause instanceof TimeoutError ||
    cause instanceof RequestError ||
    (cause instanceof JetStreamApiError && cause.status === SERVICE_UNAVAILABLE);
  return !isOutage || error instanceof HoldpointError ? error : notStoring(error);
}

export function notStoring(cause?: unknown): HoldpointError {
  const message = "NATS is not storing messages just now. Try the same again in a few seconds.";
  return new HoldpointError("unavailable", message, { cause });
}

/** Whether the same work may succeed later, once NATS or another service is back or has room. */
export function isPassing(error: unknown): boolean {
  const explained = explainOutage(error);
  return explained instanceof HoldpointError && (explained.code === "unavailable" || explained.code === "busy");
}
