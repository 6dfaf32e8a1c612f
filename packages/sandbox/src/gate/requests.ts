// Judges each HTTP request, and passes it on as it comes.
import { once } from "node:events";
import { type IncomingMessage, type ServerResponse, request as send } from "node:http";
import type { Socket } from "node:net";
import { finished, pipeline } from "node:stream/promises";
import { clip, messageOf } from "#protocol";
import { Masker } from "../mask/masker.ts";
import { addressOf, keyOf } from "./addresses.ts";
import { type Completed, type Head, hostMatches, withCredentials } from "./broker.ts";
import { pushesIn } from "./expected.ts";
import { connectionTo, explainFailure, join, type Passage, type Watched } from "./passage.ts";
import type { Answer, Caught } from "./referee.ts";
import { type Destination, proxyHeaders } from "./upstream.ts";

export interface Route extends Destination {
  isSecure: boolean;
}

/** This much of a body is read before the request is judged. The rest is searched on its way. */
const START_BYTES = 64 * 1024;
const BATCH_BYTES = 256 * 1024;
const START_MS = 200;
const LONGEST_URL = 4096;
const OF_THIS_HOP = /^(?:connection|keep-alive|proxy-.*|te|upgrade|http2-settings|expect|alt-svc)$/i;
const NAMES_A_METHOD = /^x-(?:http-)?method(?:-override)?$/i;

const pairsIn = (raw: string[]): Head["headers"] =>
  raw.flatMap((name, at): Head["headers"] => (at % 2 === 0 ? [[name, raw[at + 1] ?? ""]] : []));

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

const finders = new WeakMap<Watched[], Masker>();
const finderOf = (watched: Watched[]): Masker =>
  new Masker(
    watched.map(({ name, value }) => ({ value, placeholder: name })),
    "find",
  );

/** The names that a finder has come on since it was last asked, but for secrets that belong to this host. */
function takeFound({ found }: Masker, watched: Watched[], { host }: URL): string[] {
  const names = [...found].filter(
    (name) => !watched.some((secret) => secret.name === name && hostMatches(secret.hosts, host)),
  );
  found.clear();
  return names.slice(0, 20).map((name) => clip(name, 200));
}

function secretsIn(texts: (string | Buffer)[], watched: Watched[], url: URL): string[] {
  const finder = finders.get(watched) ?? finderOf(watched);
  finders.set(watched, finder);
  for (const text of texts) [finder.push(Buffer.from(text)), finder.end()];
  return takeFound(finder, watched, url);
}

interface Described {
  url: URL;
  head: Head;
  caught: Caught;
  /** Its Host header names another server than the one that it goes to. */
  otherHost?: URL;
}

async function describe(passage: Passage, request: IncomingMessage, route: Route, start: Buffer): Promise<Described> {
  const { method = "", rawHeaders } = request;
  const path = request.url?.replace(/^https?:\/\/[^/?]*\/?/i, "/") ?? "/";
  const at = (host: string): URL =>
    new URL(`${route.isSecure ? "https" : "http"}://${host}${path === "*" ? "/" : path}`);
  const [url, headers] = [at(keyOf(route)), pairsIn(rawHeaders)];
  const hosts = headers
    .filter(([name]) => /^host$/i.test(name))
    .map(([, host]) => addressOf(`http://${host}`)?.host ?? "");
  const other = hosts.find((host) => host !== route.host);
  const [settings, watched] = await Promise.all([passage.settings(), passage.watched()]);
  const pushes = method === "POST" ? pushesIn(url, start) : undefined;
  const overrides = headers.filter(([name]) => NAMES_A_METHOD.test(name));
  // A server may read these otherwise than the gate does.
  const isPlain = overrides.length === 0 && !/(?:\/|%2f|\\)(?:\.|%2e){2}(?:[/;\\?]|%2f|$)|[?&]_method=/i.test(path);
  const expectation =
    isPlain || passage.expectations.isAllItsOwn ? passage.expectations.ofRequest(method, url, pushes, settings) : {};
  // A registry or a remote is where its own token belongs, and a command that was allowed may sign in.
  const searched = headers.filter(([name]) => !(expectation.expected === "everyday" && /^authorization$/i.test(name)));
  const secrets = secretsIn([path, searched.join("\n"), start], watched, url);
  const hider =
    secrets.length > 0 ? new Masker(watched.map(({ value }) => ({ value, placeholder: "REDACTED" }))) : undefined;
  const shown = url.origin + clip(hider?.hide(url.pathname + url.search) ?? url.pathname + url.search, LONGEST_URL);
  const action = {
    kind: "http",
    method,
    url: shown,
    ...(overrides.length > 0 && { headers: Object.fromEntries(overrides) }),
  } as const;
  const traffic = {
    ...expectation,
    pushes,
    secrets: secrets.length > 0 ? secrets : undefined,
    barred: await passage.barTo(route),
  };
  return {
    url,
    head: { path, headers },
    caught: { action, traffic },
    otherHost: other === undefined ? undefined : at(other),
  };
}

/** A front server passes a request on by its Host header, so one that names another host is judged for both. */
async function judge(passage: Passage, { caught, otherHost }: Described, hasGone: () => boolean): Promise<Answer> {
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

function outgoing(passage: Passage, { url, head, otherHost }: Described, route: Route): Completed {
  const completed = withCredentials(head, passage.brokered, otherHost ? undefined : url);
  for (const name of completed.strays)
    passage.say(
      `The secret ${name} is not for ${url.origin}, which got only a placeholder. An operator can add that to its hosts.`,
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

/** TLS delivers 16 KiB at a time, and writing each piece by itself costs more than encrypting it. */
function pour(from: IncomingMessage, to: ServerResponse): Promise<void> {
  from.on("data", (piece: Buffer) => {
    if (!to.writableCorked) {
      to.cork();
      setImmediate(() => to.uncork());
    }
    if (!to.write(piece) && to.writableLength >= BATCH_BYTES) from.pause();
  });
  to.on("drain", () => from.resume());
  return finished(from).then(() => void to.end());
}

async function relay(answer: IncomingMessage, response: ServerResponse, hider: Masker | undefined): Promise<void> {
  const hasBody = response.req.method !== "HEAD";
  const headers = pairsIn(answer.rawHeaders)
    .filter(([name]) => !OF_THIS_HOP.test(name) && !/^transfer-encoding$/i.test(name))
    .filter(([name]) => !(hider && hasBody && /^content-length$/i.test(name)))
    .map(([name, value]) => [name, hider?.hide(value) ?? value]);
  response.sendDate = false;
  response.writeHead(
    answer.statusCode ?? 502,
    hider?.hide(answer.statusMessage ?? "") ?? answer.statusMessage,
    headers.flat(),
  );
  // A stream of events may say nothing for a long while.
  if (!answer.headers["content-length"]) response.flushHeaders();
  if (!hider) return pour(answer, response);
  const hidden = async function* (body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of body) yield hider.push(chunk);
    yield hider.end();
  };
  return pipeline(answer, hidden, response);
}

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
    const { path, headers, identity, hider } = outgoing(passage, described, route);
    const agent = passage.upstream.poolFor(route, route.isSecure, identity);
    const attempt = async (mayRetry: boolean): Promise<IncomingMessage> => {
      const sending = send({ method: request.method, path, headers: headers.flat(), agent }).on("error", () => {});
      response.once("close", () => response.writableFinished || sending.destroy());
      const answered = once(sending, "response");
      if (isWhole) sending.end(start);
      else
        pipeline(searched(passage, described, start, request), sending).catch((error: Error) =>
          sending.emit("error", error),
        );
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
    const next = caught.traffic.expected && answer.headers.location && URL.parse(answer.headers.location, url.href);
    if (next) passage.expectations.redirected(caught.traffic.expected, next);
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
