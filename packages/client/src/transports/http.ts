import { type AgentVerb, HoldpointError, isErrorReply, messageOf, type Status } from "#protocol";
import { parseObject } from "../state.ts";
import { send } from "./send.ts";
import { type Attempt, type Requests, type StopNotice, statusFrom, type Transport } from "./transport.ts";
import { type Identity, WorkloadCredentials, whileRenewing } from "./workload.ts";

const STOP_POLL_MS = 500;

export interface Server {
  url: string;
  /** A token, or where to get what can be exchanged for one. */
  token: string | { identity: Identity };
  /** The name to act under, if the token is the local agent's. */
  host?: string;
}

function route(verb: AgentVerb, body: Requests[AgentVerb]): [path: string, body: object | undefined] {
  if (verb === "propose") return ["/v1/proposals", body];
  const path = `/v1/proposals/${encodeURIComponent(body.id ?? "")}`;
  if (verb !== "status") return [`${path}/${verb}`, body];
  return ["wait" in body && body.wait ? `${path}?wait=${body.wait}` : path, undefined];
}

/** `locate` is asked before each request, because a local server's port may change when it restarts. */
export function httpTransport(locate: () => Server): Transport {
  let workload: WorkloadCredentials | undefined;
  const exchange = async (
    server: Server,
    path: string,
    body: object | undefined,
    attempt: Attempt,
  ): Promise<string> => {
    const sendWith = (token: string): Promise<string> =>
      send({ ...server, token }, path, body && JSON.stringify(body), attempt).catch((error: unknown) => {
        attempt.signal?.throwIfAborted();
        const cause = `Cannot reach Holdpoint at ${server.url}: ${messageOf(error)}.`;
        throw new HoldpointError("unavailable", `${cause} Check that it is running.`);
      });
    if (typeof server.token === "string") return sendWith(server.token);
    workload ??= new WorkloadCredentials(() => locate().url, server.token.identity);
    const renew = workload.current.bind(workload);
    const { token } = await renew();
    const answer = await whileRenewing(renew, sendWith(token));
    const reply = parseObject(answer);
    if (!isErrorReply(reply) || reply.error.code !== "unauthenticated") return answer;
    workload.forget(token);
    return whileRenewing(renew, sendWith((await renew()).token));
  };
  let poll: NodeJS.Timeout | undefined;
  let closed = false;
  return {
    async request(verb, body, attempt): Promise<Status> {
      const server = locate();
      return statusFrom(await exchange(server, ...route(verb, body), attempt), server.url);
    },
    watchStops(onStops): void {
      const look = async (): Promise<void> => {
        try {
          const stops = parseObject(await exchange(locate(), "/capabilities", undefined, { timeoutMs: 5000 }))?.stops;
          if (Array.isArray(stops)) onStops(stops as StopNotice[]);
        } catch {
          // An outage is not a stop, and the next look may get through.
        }
        if (!closed) poll = setTimeout(look, STOP_POLL_MS).unref();
      };
      void look();
    },
    async close(): Promise<void> {
      closed = true;
      clearTimeout(poll);
    },
  };
}
