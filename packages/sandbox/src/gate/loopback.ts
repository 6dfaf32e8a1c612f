// Shares the machine's loopback with a namespace: each side's listeners are mirrored on the other.
import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { keyOf, type OwnServers, ownPorts } from "./addresses.ts";
import type { Address } from "./doorway.ts";
import { type Listener, listenersOf, neighboursOf, socketCountOf, socketsOf } from "./machine.ts";
import { RESOLVER } from "./names.ts";
import type { Namespace } from "./namespace.ts";

const LOOK_MS = 50;
/** One socket may have closed just as another opened. */
const LOOK_ANYWAY_MS = 1000;
const MOST_MIRRORED = 256;

export interface Sharing {
  own(): OwnServers;
  /** Whether confined code may connect to this port of the machine. */
  mayUse(port: number): boolean;
  /** Whether its own servers can be reached from outside. */
  publishes: boolean;
  connect(socket: Socket, to: Address): void;
}

/** The loopback addresses at which a listener answers. */
function loopbacksOf({ host, port }: Address): Address[] {
  const everywhere: Record<string, string[]> = { "0.0.0.0": ["127.0.0.1"], "::": ["127.0.0.1", "::1"] };
  return (everywhere[host] ?? (/^(?:127\.|::1$)/.test(host) ? [host] : [])).map((each) => ({ host: each, port }));
}

export class Loopback {
  readonly #namespace: Namespace;
  readonly #sharing: Sharing;
  /** In the namespace, standing for the machine's servers. */
  readonly #mirrors = new Map<string, Server>();
  /** On the machine, standing for the namespace's. */
  readonly #published = new Map<string, Server>();
  readonly #gatesOwn: Set<string>;
  #inside: Listener[] = [];
  #barred = { sockets: "", ports: [] as number[] };
  #seen = { counts: "", at: 0 };
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `gatesOwn` are the gate's listeners in the namespace. */
  constructor(namespace: Namespace, sharing: Sharing, gatesOwn: Address[]) {
    [this.#namespace, this.#sharing, this.#gatesOwn] = [namespace, sharing, new Set(gatesOwn.map(keyOf))];
  }

  /** Resolves once the machine's present servers can be reached, and goes on looking. */
  async follow(): Promise<void> {
    const counts = socketCountOf(process.pid) + socketCountOf(this.#namespace.pid);
    if (counts !== this.#seen.counts || Date.now() - this.#seen.at > LOOK_ANYWAY_MS) {
      const isFirst = this.#seen.at === 0;
      this.#seen = { counts, at: Date.now() };
      await this.#match(isFirst);
    }
    if (this.#isClosed) this.close();
    else this.#timer = setTimeout(() => void this.follow(), LOOK_MS).unref();
  }

  /** The confined processes whose servers are published. From outside, the gate seems to hold their ports. */
  get servers(): number[] {
    const sockets = this.#inside.map(({ socket }) => socket);
    return neighboursOf(this.#namespace.pid).filter((pid) => socketsOf(pid).some((socket) => sockets.includes(socket)));
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    for (const server of [...this.#mirrors.values(), ...this.#published.values()]) server.close();
  }

  async #match(isFirst: boolean): Promise<void> {
    const { mayUse, publishes, connect, own } = this.#sharing;
    const outside = listenersOf(process.pid).filter(
      (each) => !this.#published.has(keyOf(each)) && each.port !== RESOLVER.port && mayUse(each.port),
    );
    const isStandIn = (each: Address): boolean => this.#mirrors.has(keyOf(each)) || this.#gatesOwn.has(keyOf(each));
    this.#inside = publishes && !isFirst ? listenersOf(this.#namespace.pid).filter((each) => !isStandIn(each)) : [];
    const sockets = outside.map(({ socket }) => socket).join();
    if (sockets !== this.#barred.sockets) this.#barred = { sockets, ports: ownPorts(own(), outside) };
    const usable = outside.filter(({ port }) => !this.#barred.ports.includes(port)).flatMap(loopbacksOf);
    await Promise.all([
      reconcile(this.#mirrors, usable, async (at) =>
        (await this.#namespace.listen(at))?.on("connection", (socket) => connect(socket, at)),
      ),
      reconcile(this.#published, this.#inside, (at) => this.#publish(at)),
    ]);
  }

  async #publish({ host, port }: Address): Promise<Server | undefined> {
    const [inner = { host, port }] = loopbacksOf({ host, port }).slice(-1);
    const server = createServer({ pauseOnConnect: true, noDelay: true }, (socket) =>
      this.#namespace.connect(inner, socket),
    );
    const ipv6Only = host === "::" && this.#inside.some((other) => other.port === port && other.host === "0.0.0.0");
    server.on("error", () => {}).listen({ host, port, ipv6Only });
    return once(server, "listening").then(
      () => server,
      () => undefined,
    );
  }
}

async function reconcile(
  open: Map<string, Server>,
  wanted: Address[],
  make: (at: Address) => Promise<Server | undefined>,
): Promise<void> {
  const byKey = new Map(
    wanted.slice(0, MOST_MIRRORED).map(({ host, port }) => [keyOf({ host, port }), { host, port }]),
  );
  for (const [key, server] of open) if (!byKey.has(key) && open.delete(key)) server.close();
  const opening = [...byKey].map(async ([key, at]) => {
    const server = open.get(key) ?? (await make(at));
    if (server) open.set(key, server);
  });
  await Promise.all(opening);
}
