// Shares the machine's loopback with a namespace: each side's listeners are mirrored on the other.
import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { keyOf, type OwnServers, ownPorts } from "./addresses.ts";
import type { Address } from "./doorway.ts";
import {
  GATE_TITLE,
  type Listener,
  listenersOf,
  neighboursOf,
  processesNamed,
  socketCountOf,
  socketsOf,
} from "./machine.ts";
import { RESOLVER } from "./names.ts";
import type { Namespace } from "./namespace.ts";

/** Looks come often while a command is new, and seldom once it has only a server left running. */
const LOOK_MS = { early: 30, late: 200, lateOutside: 1000 };
const EARLY_MS = 10_000;
/** One socket may have closed just as another opened. */
const LOOK_ANYWAY_MS = 5000;
/** Time enough for another gate to see that its server has ended. */
const RESTART_MS = 1000;
const MOST_MIRRORED = 256;

export interface Sharing {
  own(): OwnServers;
  /** Whether confined code may connect to this port of the machine. */
  mayUse(port: number): boolean;
  /** Whether its own servers can be reached from outside. */
  publishes: boolean;
  /** The command ends processes, and may start a server on the port that one had. */
  restarts: boolean;
  connect(socket: Socket, to: Address): void;
}

/** The loopback addresses at which a listener answers. */
function loopbacksOf({ host, port }: Address): Address[] {
  const everywhere: Record<string, string[]> = { "0.0.0.0": ["127.0.0.1"], "::": ["127.0.0.1", "::1"] };
  return (everywhere[host] ?? (/^(?:127\.|::1$)/.test(host) ? [host] : [])).map((each) => ({ host: each, port }));
}

/** The listeners in one network namespace, read again only when they may have changed. */
class Side {
  listeners: Listener[] = [];
  readonly #pid: number;
  #seen = { count: "", at: 0 };

  constructor(pid: number) {
    this.#pid = pid;
  }

  look(isReal: (listener: Listener) => boolean, notWithinMs = 0): void {
    const ageMs = Date.now() - this.#seen.at;
    if (ageMs < notWithinMs) return;
    const count = socketCountOf(this.#pid);
    if (count === this.#seen.count && ageMs < LOOK_ANYWAY_MS) return;
    this.#seen = { count, at: Date.now() };
    this.listeners = listenersOf(this.#pid).filter(isReal);
  }
}

export class Loopback {
  readonly #namespace: Namespace;
  readonly #sharing: Sharing;
  /** In the namespace, standing for the machine's servers. */
  readonly #mirrors = new Map<string, Server>();
  /** On the machine, standing for the namespace's. */
  readonly #published = new Map<string, Server>();
  readonly #gatesOwn: Set<string>;
  readonly #inside: Side;
  readonly #outside = new Side(process.pid);
  readonly #startedAt = Date.now();
  #barred = { sockets: "", ports: [] as number[] };
  #confinedServers: string[] | undefined;
  #matched = "";
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `gatesOwn` are the gate's listeners in the namespace. */
  constructor(namespace: Namespace, sharing: Sharing, gatesOwn: Address[]) {
    [this.#namespace, this.#sharing, this.#gatesOwn] = [namespace, sharing, new Set(gatesOwn.map(keyOf))];
    this.#inside = new Side(namespace.pid);
  }

  /** Resolves once the machine's present servers can be reached, and goes on looking. */
  async follow(): Promise<void> {
    const ageMs = Date.now() - this.#startedAt;
    await this.#match(ageMs);
    const pause = ageMs < EARLY_MS ? LOOK_MS.early : LOOK_MS.late;
    if (this.#isClosed) this.close();
    // Where Holdpoint's own ports can no longer be told from others, none is shared.
    else this.#timer = setTimeout(() => this.follow().catch(() => this.close()), pause).unref();
  }

  /** The confined processes whose servers are published. From outside, the gate seems to hold their ports. */
  get servers(): number[] {
    const sockets = this.#inside.listeners.map(({ socket }) => socket);
    return neighboursOf(this.#namespace.pid).filter((pid) => socketsOf(pid).some((socket) => sockets.includes(socket)));
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    for (const server of [...this.#mirrors.values(), ...this.#published.values()]) server.close();
  }

  async #match(ageMs: number): Promise<void> {
    const { mayUse, publishes, restarts, connect, own } = this.#sharing;
    const isFirst = this.#timer === undefined;
    const isMachines = (each: Address): boolean =>
      !this.#published.has(keyOf(each)) && each.port !== RESOLVER.port && mayUse(each.port);
    this.#outside.look(isMachines, ageMs < EARLY_MS ? 0 : LOOK_MS.lateOutside);
    if (publishes && !isFirst)
      this.#inside.look((each) => !this.#mirrors.has(keyOf(each)) && !this.#gatesOwn.has(keyOf(each)));
    const [inside, outside] = [this.#inside.listeners, this.#outside.listeners];
    const sockets = outside.map(({ socket }) => socket).join();
    if (sockets !== this.#barred.sockets) this.#barred = { sockets, ports: ownPorts(own(), outside) };
    // A mirror would still hold the port of a server that the command has just ended.
    this.#confinedServers ??= restarts ? processesNamed(GATE_TITLE).flatMap(socketsOf) : [];
    const leaving = ageMs < RESTART_MS ? this.#confinedServers : [];
    const usable = outside
      .filter(({ port, socket }) => !this.#barred.ports.includes(port) && !leaving.includes(socket))
      .flatMap(loopbacksOf);
    const wanted = JSON.stringify([usable, inside, sockets]);
    if (wanted === this.#matched) return;
    this.#matched = wanted;
    await Promise.all([
      reconcile(this.#mirrors, usable, async (at) =>
        (await this.#namespace.listen(at))?.on("connection", (socket) => connect(socket, at)),
      ),
      reconcile(this.#published, inside, (at) => this.#publish(at)),
    ]);
  }

  async #publish({ host, port }: Address): Promise<Server | undefined> {
    const [inner = { host, port }] = loopbacksOf({ host, port }).slice(-1);
    const server = createServer({ pauseOnConnect: true, noDelay: true }, (socket) =>
      this.#namespace.connect(inner, socket),
    );
    const ipv6Only =
      host === "::" && this.#inside.listeners.some((other) => other.port === port && other.host === "0.0.0.0");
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
