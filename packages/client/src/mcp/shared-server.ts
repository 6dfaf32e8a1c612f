import type { JSONRPCMessage, JSONRPCRequest, RequestId, Transport } from "@modelcontextprotocol/server";
import { cancellation, isRequest, metaOf, SUBSCRIPTION_KEY } from "./messages.ts";
import { warn } from "./relay.ts";
import { withId } from "./source.ts";

interface Route {
  view: Transport;
  request: JSONRPCRequest;
}

/**
 * One server process for the many requests of the newer era, which has no sessions. Clients choose their ids and
 * progress tokens independently, so each is swapped for a number of ours and back.
 */
export class SharedServer {
  readonly #open: () => Transport;
  readonly #routes = new Map<unknown, Route>();
  #running: Promise<Transport> | undefined;
  #lastId = 0;

  constructor(open: () => Transport) {
    this.#open = open;
  }

  /** The server as one request sees it. Closing the view cancels what it has left unanswered. */
  view(): Transport {
    const view: Transport = {
      start: async () => {},
      send: async (message) => (await this.#server()).send(isRequest(message) ? this.#outward(view, message) : message),
      close: async () => {
        for (const [id, route] of this.#routes) {
          if (route.view === view && this.#routes.delete(id))
            await (await this.#running)?.send(cancellation(id as RequestId));
        }
      },
    };
    return view;
  }

  async close(): Promise<void> {
    await (await this.#running)?.close();
  }

  #server(): Promise<Transport> {
    if (this.#running) return this.#running;
    const server = this.#open();
    server.onerror = warn;
    server.onmessage = (message) => this.#inward(message);
    server.onclose = () => {
      this.#running = undefined;
      for (const { view } of this.#routes.values()) view.onclose?.();
      this.#routes.clear();
    };
    this.#running = server.start().then(() => server);
    return this.#running;
  }

  #outward(view: Transport, request: JSONRPCRequest): JSONRPCRequest {
    const id = ++this.#lastId;
    this.#routes.set(id, { view, request });
    return withId(withId(request, ["id"], id), ["params", "_meta", "progressToken"], id);
  }

  #inward(message: JSONRPCMessage): void {
    if (!("method" in message)) {
      const route = this.#routes.get(message.id);
      this.#routes.delete(message.id);
      const id = route?.request.id;
      route?.view.onmessage?.(withId(withId(message, ["id"], id), ["result", "_meta", SUBSCRIPTION_KEY], id));
      return;
    }
    const { progressToken } = message.params ?? {};
    const route = this.#routes.get(progressToken ?? metaOf(message)[SUBSCRIPTION_KEY] ?? this.#onlyCall());
    if (!route) return;
    const own = withId(message, ["params", "progressToken"], metaOf(route.request).progressToken);
    route.view.onmessage?.(withId(own, ["params", "_meta", SUBSCRIPTION_KEY], route.request.id));
  }

  /** A log message names no request, so it is passed on only where it cannot reach the wrong client. */
  #onlyCall(): unknown {
    const calls = [...this.#routes].filter(([, { request }]) => request.method !== "subscriptions/listen");
    return calls.length === 1 ? calls[0]?.[0] : undefined;
  }
}
