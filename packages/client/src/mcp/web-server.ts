import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { ReadableStream } from "node:stream/web";
import { HoldpointError, messageOf } from "#protocol";

type Handler = (request: Request) => Promise<Response>;

async function answer(handler: Handler, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const gone = new AbortController();
  outgoing.on("close", () => gone.abort());
  const { method = "GET" } = incoming;
  const headers = Object.entries(incoming.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const body = method === "GET" || method === "HEAD" ? undefined : incoming;
  const init = { method, headers, body, duplex: "half", signal: gone.signal } as const;
  const request = new Request(new URL(incoming.url ?? "/", "http://localhost"), init);
  const response = await handler(request);
  outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
  if (response.body) await pipeline(Readable.fromWeb(response.body as ReadableStream), outgoing);
  else outgoing.end();
}

/** Serves a web-standard handler on loopback. */
export async function serveOnLoopback(handler: Handler, port: number): Promise<Server> {
  const server = createServer((incoming, outgoing) =>
    answer(handler, incoming, outgoing).catch(() => outgoing.destroy()),
  );
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error: unknown) => {
    throw new HoldpointError("unavailable", `Cannot listen on port ${port}: ${messageOf(error)}. Choose another.`);
  });
  return server;
}
