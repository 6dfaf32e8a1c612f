// The gate's own connections, to the servers or through the user's proxy.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import {
  checkServerIdentity,
  connect as connectTls,
  createSecureContext,
  rootCertificates,
  type SecureContext,
} from "node:tls";
import { getProxyForUrl } from "proxy-from-env";
import { HoldpointError, messageOf } from "#protocol";
import { addressOf, bare, isLocalName, keyOf } from "./addresses.ts";
import type { Identity, ServerTrust } from "./broker.ts";
import type { Address } from "./doorway.ts";

export interface Destination extends Address {
  /** The proxy that the client had chosen for itself. */
  proxy?: URL;
}

/** Its address is one that is never reached. */
export class Barred extends Error {}
/** The server's certificate was not accepted, or it wants one of the client's. */
export class Unverified extends Error {}

export interface Surroundings {
  barTo(resolved: Address): Promise<string | undefined>;
  /** In PEM. */
  authorities(): Promise<string[]>;
  /** By host and port. */
  servers: Record<string, ServerTrust>;
}

const IDLE_MS = 4000;
const CONNECTING_MS = 30_000;
const SOCKS_PORT = 1080;

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  const credentials = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  return username ? { "proxy-authorization": `Basic ${credentials}` } : {};
}

async function opened<Opening extends Socket>(socket: Opening, event: string): Promise<Opening> {
  socket.on("error", () => {});
  await once(socket, event, { signal: AbortSignal.timeout(CONNECTING_MS) }).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
  return socket;
}

export class Upstream {
  readonly #surroundings: Surroundings;
  readonly #pools = new Map<string, Agent>();
  readonly #sockets = new Set<Socket>();
  #usual: Promise<SecureContext> | undefined;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  proxyFor(to: Destination, scheme: "http" | "https"): URL | undefined {
    if (to.proxy || isLocalName(to.host)) return to.proxy;
    const named = getProxyForUrl(`${scheme}://${keyOf(to)}`);
    const proxy = URL.parse(named);
    if (named && !proxy)
      throw new HoldpointError("invalid_request", "The proxy that the environment names is not a URL.");
    return proxy ?? undefined;
  }

  /** Only the web's traffic goes through the proxy that the environment names, as it would have. */
  async open(to: Destination, isWeb: boolean): Promise<Socket> {
    const proxy = isWeb ? this.proxyFor(to, "https") : to.proxy;
    return proxy ? this.#through(proxy, to) : this.#direct(to);
  }

  async openSecure(to: Destination, identity?: Identity, protocols = ["http/1.1"]): Promise<Socket> {
    const { ca, servername = bare(to.host), rejectUnauthorized = true } = this.#surroundings.servers[keyOf(to)] ?? {};
    const secureContext = await this.#context(ca, identity);
    const socket = connectTls({
      ...{ socket: await this.open(to, true), secureContext, rejectUnauthorized, ALPNProtocols: protocols },
      servername: isIP(servername) ? undefined : servername,
      checkServerIdentity: (_host, certificate) => checkServerIdentity(servername, certificate),
    });
    return opened(socket, "secureConnect").catch((error: unknown) => {
      throw socket.authorizationError ? new Unverified(`Its certificate is not trusted (${messageOf(error)}).`) : error;
    });
  }

  /** Keeps connections open for one server. Plain HTTP goes to a web proxy as it is, since most allow no tunnel for it. */
  poolFor(to: Destination, isSecure: boolean, identity?: Identity): Agent {
    const key = [keyOf(to), isSecure, to.proxy, identity?.cert].join();
    const known = this.#pools.get(key);
    if (known) return known;
    const open = async (): Promise<Socket> => {
      if (isSecure) return this.openSecure(to, identity);
      const proxy = this.proxyFor(to, "http");
      if (!proxy) return this.#direct(to);
      if (!proxy.protocol.startsWith("http")) return this.#through(proxy, to);
      await this.#vet(to);
      return this.#toProxy(proxy);
    };
    const createConnection = (_options: object, done: (error: unknown, socket?: Duplex) => void): void =>
      void open().then((socket) => done(null, socket), done);
    const pool = Object.assign(new Agent({ keepAlive: true, timeout: IDLE_MS }), { createConnection });
    this.#pools.set(key, pool);
    return pool;
  }

  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #context(ca: string | undefined, identity: Identity | undefined): Promise<SecureContext> {
    const usual = async (): Promise<string[]> => {
      const all = [...rootCertificates, ...(await this.#surroundings.authorities())];
      return [...new Map(all.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
    };
    const make = async (): Promise<SecureContext> =>
      createSecureContext({
        ...identity,
        ca: ca ?? (await usual()),
      });
    if (ca || identity) return make();
    this.#usual ??= make();
    return this.#usual;
  }

  #keep(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket.on("close", () => this.#sockets.delete(socket));
  }

  /** It connects to the very addresses that were checked. */
  async #direct({ host, port }: Address): Promise<Socket> {
    const addresses = await lookup(host.endsWith(".localhost") ? "localhost" : bare(host), { all: true });
    for (const { address } of addresses) await this.#check({ host: address, port });
    const options = { host: bare(host), port, noDelay: true, allowHalfOpen: true, autoSelectFamily: true };
    return opened(
      this.#keep(connect({ ...options, lookup: (_name, _options, done) => done(null, addresses) })),
      "connect",
    );
  }

  async #check(resolved: Address): Promise<void> {
    const bar = await this.#surroundings.barTo(resolved);
    if (bar) throw new Barred(bar);
  }

  /** Behind a proxy, a name may well not resolve here. */
  async #vet({ host, port }: Address): Promise<void> {
    for (const { address } of await lookup(bare(host), { all: true }).catch(() => []))
      await this.#check({ host: address, port });
  }

  async #toProxy(proxy: URL): Promise<Socket> {
    const { host, port } = addressOf(proxy.href) ?? { host: proxy.hostname, port: SOCKS_PORT };
    const socket = await opened(this.#keep(connect({ host: bare(host), port, noDelay: true })), "connect");
    if (proxy.protocol !== "https:") return socket;
    const secureContext = await this.#context(undefined, undefined);
    return opened(
      connectTls({ socket, host: bare(host), servername: isIP(bare(host)) ? undefined : host, secureContext }),
      "secureConnect",
    );
  }

  async #through(proxy: URL, to: Address): Promise<Socket> {
    await this.#vet(to);
    const socket = await this.#toProxy(proxy);
    if (proxy.protocol.startsWith("socks")) {
      const { SocksClient } = await import("socks");
      const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
      const made = await SocksClient.createConnection({
        proxy: {
          host: proxy.hostname,
          port: socket.remotePort ?? SOCKS_PORT,
          type: /4/.test(proxy.protocol) ? 4 : 5,
          userId,
          password,
        },
        ...{ command: "connect", destination: { host: bare(to.host), port: to.port }, existing_socket: socket },
      });
      return made.socket;
    }
    const headers = { host: keyOf(to), ...proxyHeaders(proxy) };
    const asking = request({ method: "CONNECT", path: keyOf(to), headers, createConnection: () => socket }).end();
    const [{ statusCode }, , early] = (await once(asking, "connect")) as [IncomingMessage, Socket, Buffer];
    socket.unshift(early);
    if (statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`The proxy answered ${statusCode}.`);
  }
}
