import { type AgentVerb, HoldpointError, isErrorReply, type Proposal, type Report, type Status } from "#protocol";
import { parseObject } from "../state.ts";

export interface Requests {
  propose: Proposal;
  status: { id: string; wait?: number };
  report: Report;
  cancel: { id: string };
}

export interface Attempt {
  timeoutMs: number;
  signal?: AbortSignal;
}

/** One way to reach whoever decides. A request is tried once; the client retries. */
export interface Transport {
  request<Verb extends AgentVerb>(verb: Verb, body: Requests[Verb], attempt: Attempt): Promise<Status>;
  /** Tells of the stops that concern this agent, until the transport is closed. */
  watchStops?(onStops: (stops: StopNotice[]) => void): void;
  close(): Promise<void>;
}

export interface StopNotice {
  kind: "stop" | "pause";
  session?: string;
  by: string;
  reason?: string;
}

/** Throws Holdpoint's own error, and takes nothing else that is not a status for one. */
export function statusFrom(text: string, source: string): Status {
  const reply = parseObject(text);
  if (isErrorReply(reply) && typeof reply.error?.code === "string") {
    throw new HoldpointError(reply.error.code, reply.error.message);
  }
  if (typeof reply?.id === "string" && typeof reply.state === "string" && Array.isArray(reply.effects)) {
    return reply as Status;
  }
  throw new HoldpointError("unavailable", `${source} did not answer with a status. Check that it is Holdpoint.`);
}
