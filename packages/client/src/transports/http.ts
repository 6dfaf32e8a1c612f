import { type AgentVerb, HOST_HEADER, HoldpointError, messageOf, type Status } from "#protocol";
import { parseObject } from "../state.ts";
import { type Attempt, type Requests, type StopNotice, statusFrom, type Transport } from "./transport.ts";

const STOP_POLL_MS = 500;

export interface Server {
  url: string;
  token: string;
  /** The name to act under, if the token is the local agent's. */
  host?: string;
}

/** Gives the answer's body, whatever its status. On node:http, since `fetch` takes far longer to load. */
async function send(
  { url, token, host }: Server,
  path: string,
  body: string | undefined,
  attempt: Attempt,
): Promise<string> {
  const { request } = url.startsWith("https:") ? await import("node:https") : await import("node:http");
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    ...(host && { [HOST_HEADER]: host }),
  };
  return new Promise<string>((resolve, reject) => {
    const options = { method: body ? "POST" : "GET", headers, signal: attempt.signal };
    const sending = request(`${url.replace(/\/+$/, "")}${path}`, options, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
      response.on("end", () => resolve(Buffer.concat(chunks).toString()));
    });
    const timer = setTimeout(() => sending.destroy(new Error("it did not answer in time")), attempt.timeoutMs);
    sending.on("error", reject).on("close", () => clearTimeout(timer));
    sending.end(body);
  });
}

function route(verb: AgentVerb, body: Requests[AgentVerb]): [path: string, body: object | undefined] {
  if (verb === "propose") return ["/v1/proposals", body];
  const path = `/v1/proposals/${encodeURIComponent(body.id ?? "")}`;
  if (verb !== "status") return [`${path}/${verb}`, body];
  return ["wait" in body && body.wait ? `${path}?wait=${body.wait}` : path, undefined];
}

/** `locate` is asked before each request, because a local server's port may change when it restarts. */
export function httpTransport(locate: () => Server): Transport {
  const exchange = (server: Server, path: string, body: object | undefined, attempt: Attempt): Promise<string> =>
    send(server, path, body && JSON.stringify(body), attempt).catch((error: unknown) => {
      attempt.signal?.throwIfAborted();
      const cause = `Cannot reach Holdpoint at ${server.url}: ${messageOf(error)}.`;
      throw new HoldpointError("unavailable", `${cause} Check that it is running.`);
    });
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
