// Judges each HTTP request, and passes it on as it comes.
import { once } from "node:events";
import { type IncomingMessage, type ServerResponse, request as send } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { messageOf } from "#protocol";
import { type Completed, withCredentials } from "./broker.ts";
import { type Described, describe, type Route } from "./describe.ts";
import { type Headers, LARGEST_HEAD, OF_THIS_HOP } from "./headers.ts";
import { connectionTo, explainFailure, join, type Passage } from "./passage.ts";
import type { Answer } from "./referee.ts";
import { relay } from "./relay.ts";
import { proxyHeaders } from "./upstream.ts";
import { finderOf, takeFound } from "./watch.ts";

/** This much of a body is read before the request is judged. The rest is searched on its way. */
const START_BYTES = 64 * 1024;
const START_MS = 200;

function refuse(response: ServerResponse, status: number, why: string): void {
  if (response.headersSent) return void response.destroy();
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`Holdpoint: ${why}\n`);
  response.req.resume();
}

function startOf(request: IncomingMessage): Promise<{ start: Buffer; isWhole: boolean }> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      request.off("data", take).off("end", finish).pause();
      resolve({ start: Buffer.concat(chunks), isWhole: request.readableEnded });
    };
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= START_BYTES) finish();
    };
    const timer = setTimeout(finish, START_MS);
    request.on("data", take).on("end", finish);
  });
}

/** A front server passes a request on by its Host header, so one that names another host is judged for both. */
export async function judge(
  passage: Passage,
  { caught, otherHost }: Described,
  hasGone: () => boolean,
): Promise<Answer> {
  if (otherHost && caught.traffic.expected !== "named") {
    const { pathname, search } = new URL(caught.action.url);
    const action = { ...caught.action, url: otherHost.origin + pathname + search };
    const answer = await passage.referee.ask(
      { action, traffic: { ...caught.traffic, expected: undefined, knownHost: undefined } },
      hasGone,
    );
    if (answer.refusal !== undefined) return answer;
    answer.done();
  }
  return passage.referee.ask(caught, hasGone);
}

export function outgoing(
  passage: Passage,
  { url, head, otherHost }: Described,
  route: Route,
  body: Buffer | undefined,
): Completed {
  const completed = withCredentials({ ...head, body }, passage.brokered, otherHost ? undefined : url);
  for (const name of completed.strays)
    passage.say(
      `The secret ${name} is not for ${url.origin}, which got only a placeholder. It goes only to its own hosts, over HTTPS.`,
    );
  const headers = completed.headers.filter(([name]) => !OF_THIS_HOP.test(name));
  const proxy = route.isSecure ? undefined : passage.upstream.proxyFor(route, "http");
  if (!proxy?.protocol.startsWith("http")) return { ...completed, headers };
  return {
    ...completed,
    path: url.origin + completed.path,
    headers: [...headers, ...Object.entries(proxyHeaders(proxy))],
  };
}

/** A body that is at hand whole gives its own length. Without one, Node would send an empty POST in chunks. */
export function framed(headers: Headers, method: string, body: Buffer | undefined): Headers {
  const unframed = headers.filter(([name]) => !/^(?:content-length|transfer-encoding)$/i.test(name));
  const hasNone = unframed.length === headers.length && /^(?:GET|HEAD|DELETE|OPTIONS|TRACE)$/.test(method);
  return !body || hasNone ? headers : [...unframed, ["Content-Length", String(body.length)]];
}

/** The body, held up wherever a secret's value turns up in it until that has been judged. */
async function* searched(
  passage: Passage,
  { url, caught }: Described,
  start: Buffer,
  rest: IncomingMessage,
): AsyncGenerator<Buffer> {
  const watched = await passage.watched();
  const [finder, known] = [finderOf(watched), new Set(caught.traffic.secrets)];
  async function cleared(data: Buffer): Promise<Buffer> {
    const secrets = takeFound(finder, watched, url).filter((name) => !known.has(name));
    if (secrets.length === 0) return data;
    const answer = await passage.referee.ask(
      { ...caught, traffic: { ...caught.traffic, secrets }, isUnderWay: true },
      () => rest.socket.destroyed,
    );
    if (answer.refusal !== undefined) throw new Refused(answer.refusal);
    answer.done();
    for (const name of secrets) known.add(name);
    return data;
  }
  yield await cleared(finder.push(start));
  for await (const chunk of rest.iterator({ destroyOnReturn: false })) yield await cleared(finder.push(chunk));
  yield await cleared(finder.end());
}

class Refused extends Error {}

export async function serveRequest(
  passage: Passage,
  request: IncomingMessage,
  response: ServerResponse,
  route: Route,
): Promise<void> {
  const { start, isWhole } = await startOf(request);
  const described = await describe(passage, request, route, start);
  const { url, caught } = described;
  const permit = await judge(passage, described, () => request.socket.destroyed);
  if (permit.refusal !== undefined) return refuse(response, 403, permit.refusal);
  if (request.socket.destroyed) return permit.done("Its client had gone, so it was not sent.");
  try {
    const { path, headers, body, identity, hider } = outgoing(passage, described, route, isWhole ? start : undefined);
    const options = {
      method: request.method,
      path,
      headers: framed(headers, request.method ?? "", body).flat(),
      maxHeaderSize: LARGEST_HEAD,
    };
    const agent = passage.upstream.poolFor(route, route.isSecure, identity);
    const attempt = async (mayRetry: boolean): Promise<IncomingMessage> => {
      const sending = send({ ...options, agent }).on("error", () => {});
      response.once("close", () => response.writableFinished || sending.destroy());
      const answered = once(sending, "response");
      const giveUp = (error: Error): void => {
        sending.emit("error", error);
        // Many clients read no answer until they have written the whole body.
        request.resume();
      };
      if (body) sending.end(body);
      else pipeline(searched(passage, described, start, request), sending).catch(giveUp);
      try {
        return (await answered)[0];
      } catch (error) {
        // The server may have closed an idle connection at that very moment.
        if (mayRetry && sending.reusedSocket && !response.destroyed) return attempt(false);
        throw error;
      }
    };
    const answer = await attempt(isWhole && /^(?:GET|HEAD)$/.test(request.method ?? ""));
    permit.done();
    const expected = caught.traffic.expected ?? (caught.traffic.knownHost ? "everyday" : undefined);
    const next = expected && answer.headers.location && URL.parse(answer.headers.location, url.href);
    if (next) passage.expectations.redirected(expected, next);
    await relay(answer, response, hider?.()).catch(() => response.destroy());
  } catch (error) {
    permit.done(messageOf(error));
    if (error instanceof Refused) refuse(response, 403, error.message);
    else if (!response.destroyed) refuse(response, 502, await explainFailure(passage, route, caught, error));
  }
}

/** A WebSocket, and the like. What follows its first request cannot be read, so it is judged as a whole connection. */
export async function serveUpgrade(
  passage: Passage,
  request: IncomingMessage,
  client: Socket,
  early: Buffer,
  route: Route,
): Promise<void> {
  const refuseWith = (status: string, why: string): void =>
    void client.end(`HTTP/1.1 ${status}\r\nconnection: close\r\n\r\nHoldpoint: ${why}\n`, () => client.destroy());
  const described = await describe(passage, request, route, early);
  const { secrets } = described.caught.traffic;
  const permit = await passage.admit(route, { secrets });
  if (permit.refusal !== undefined) return refuseWith("403 Forbidden", permit.refusal);
  try {
    const { path, headers, identity } = withCredentials(
      described.head,
      passage.brokered,
      described.otherHost ? undefined : described.url,
    );
    const { upstream } = passage;
    const server = await (route.isSecure
      ? upstream.openSecure(route, identity)
      : upstream.open({ ...route, proxy: upstream.proxyFor(route, "http") }, false));
    const lines = headers.filter(([name]) => !/^proxy-/i.test(name)).map(([name, value]) => `${name}: ${value}\r\n`);
    server.write(`${request.method} ${path} HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1");
    server.write(early);
    permit.done();
    join(client, server);
  } catch (error) {
    permit.done(messageOf(error));
    refuseWith(
      "502 Bad Gateway",
      await explainFailure(passage, route, { action: connectionTo(route), traffic: {} }, error),
    );
  }
}
