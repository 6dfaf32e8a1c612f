import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { vi } from "vitest";

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  time: number;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body?: object;
}

/** A server on loopback that stands in for an outside service. */
export abstract class StandIn {
  readonly server = createServer(async (request, response) => {
    const raw = (await buffer(request)).toString();
    const received = { path: request.url, headers: request.headers, raw, time: Date.now() };
    const fault = this.#fault?.(received);
    (fault ? this.failed : this.received).push(received);
    if (fault === "hang up") return void request.socket.destroy();
    const { status = 200, headers, body = {} } = fault ?? this.answer(received);
    await this.#held;
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  readonly received: Received[] = [];
  readonly failed: Received[] = [];
  url: string;
  #fault?: (received: Received) => Answer | "hang up" | undefined;
  #held?: Promise<void>;

  protected abstract answer(received: Received): Answer;

  async listen() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  /** Fails the next requests that hold `text`. Returns a function that ends the fault early. */
  fail(text: string, answer: Answer | "hang up", times = Number.POSITIVE_INFINITY) {
    let left = times;
    this.#fault = ({ path, raw }) => ((path + raw).includes(text) && left-- > 0 ? answer : undefined);
    return () => {
      left = 0;
    };
  }

  /** Acts on requests, but keeps its answers back until `work` is done. */
  async holdAnswers(work: () => Promise<unknown>) {
    let release: () => void;
    this.#held = new Promise((resolve) => {
      release = resolve;
    });
    await work().finally(() => release());
  }

  close() {
    this.server.closeAllConnections();
    this.server.close();
  }
}

/** What `find` returns, once it returns something. */
export function eventually<Found>(find: () => Found | Promise<Found>) {
  return vi.waitUntil(find, { timeout: 30_000, interval: 20 });
}

export async function post(url: string, body: string, headers: Record<string, string>) {
  const response = await fetch(url, {
    method: "POST",
    body,
    headers: { "content-type": "application/json", ...headers },
  });
  const text = await response.text();
  return { status: response.status, body: text ? JSON.parse(text) : undefined };
}
