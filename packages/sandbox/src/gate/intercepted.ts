// Hands a request to the interceptor whole, and sends what that wants sent.
import { once } from "node:events";
import { type IncomingMessage, type ServerResponse, request as send } from "node:http";
import { messageOf } from "#protocol";
import { formatBytes } from "../limits.ts";
import { describe, pathOf, type Route, urlOf } from "./describe.ts";
import { LARGEST_HEAD, pairsIn } from "./headers.ts";
import { type Interceptor, type Message, plainReply, type Reply } from "./interceptor.ts";
import type { Passage } from "./passage.ts";
import { framed, judge, outgoing } from "./requests.ts";

const LARGEST_BODY = 32 * 2 ** 20;

async function whole(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > LARGEST_BODY) throw new Error(`A message is larger than ${formatBytes(LARGEST_BODY)}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function exchange(passage: Passage, route: Route, message: Message): Promise<Reply> {
  const { method, body: sent = Buffer.alloc(0) } = message;
  // The answer is read here, so it must come as it is.
  const rawHeaders = message.headers.filter(([name]) => !/^accept-encoding$/i.test(name)).flat();
  const described = await describe(passage, { method, rawHeaders, url: message.path }, route, sent);
  const permit = await judge(passage, described, () => false);
  if (permit.refusal !== undefined) throw new Error(permit.refusal);
  try {
    const { path, headers, body = sent, identity, hider } = outgoing(passage, described, route, sent);
    const sending = send({
      ...{ method, path, maxHeaderSize: LARGEST_HEAD },
      headers: framed(headers, body.length > 0 ? "POST" : method, body).flat(),
      agent: passage.upstream.poolFor(route, route.isSecure, identity),
    }).on("error", () => {});
    const [answer] = (await once(sending.end(body), "response")) as [IncomingMessage];
    const [received, masker] = [await whole(answer), hider?.()];
    permit.done();
    return {
      status: answer.statusCode ?? 502,
      type: answer.headers["content-type"],
      body: masker ? Buffer.concat([masker.push(received), masker.end()]) : received,
    };
  } catch (error) {
    permit.done(messageOf(error));
    throw error;
  }
}

export async function serveIntercepted(
  passage: Passage,
  interceptor: Interceptor,
  { request, response, route }: { request: IncomingMessage; response: ServerResponse; route: Route },
): Promise<void> {
  const { method = "", rawHeaders } = request;
  const head = { method, path: pathOf(request), url: urlOf(request, route), headers: pairsIn(rawHeaders) };
  const { status, type, body } = await whole(request)
    .then((body) => interceptor.answer({ ...head, body }, (message) => exchange(passage, route, message)))
    .catch((error: unknown) => plainReply(502, messageOf(error)));
  response.writeHead(status, type ? { "content-type": type } : {}).end(body);
}
