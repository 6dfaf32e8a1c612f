// A network namespace with no way out, in which every TCP connection to another machine lands on one listener.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket as Datagrams } from "node:dgram";
import { once } from "node:events";
import type { Server, Socket } from "node:net";
import { text } from "node:stream/consumers";
import { HoldpointError, messageOf } from "#protocol";
import { isRealRoot } from "../privilege.ts";
import { type Address, doorway, type Order } from "./doorway.ts";
import { systemTool } from "./tools.ts";

const CATCHING_PORT = 1;
/** Without nftables only these can be caught. A connection to any other port is refused. */
const WEB_PORTS = [80, 443];

// Node cannot ask a socket where it was first bound for. So the rules write that into the addresses that it can see:
// the port into the local address's last two bytes, and the address in place of the peer's.
const RULES = `table ip holdpoint {
  chain catch { type nat hook output priority -100;
    ip daddr != 127.0.0.0/8 meta l4proto tcp dnat to @th,0,32 & 0xffff | 0x7f010000 : ${CATCHING_PORT}; }
  chain tell { type nat hook postrouting priority 100; ct status dnat snat to ct original ip daddr; }
  chain shut { type filter hook output priority 0; ip daddr != 127.0.0.0/8 meta l4proto != tcp drop; }
}`;
const SETUP = `"$1" route add local 0.0.0.0/0 dev lo src 127.0.0.1 || exit; "$2" "$3" 2>/dev/null; exec "$4" -e "$5" $?`;

function needed(name: string, from: string): string {
  const path = systemTool(name);
  if (path) return path;
  throw new HoldpointError("unavailable", `The gate needs \`${name}\`. Install the ${from} package.`);
}

export class Namespace {
  /** The doorway's. */
  readonly pid: number;
  /** False where only the web's ports are caught. */
  readonly catchesAll: boolean;
  /** Goes before a command line, to run it in here. */
  readonly enter: string[];
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, (handle: unknown) => void>();
  #orders = 0;

  private constructor(child: ChildProcess, pid: number, catchesAll: boolean, enter: string[]) {
    [this.#child, this.pid, this.catchesAll, this.enter] = [child, pid, catchesAll, enter];
    child.on("message", ({ id }: Order, handle) => this.#waiting.get(id)?.(handle));
    child.on("disconnect", () => this.#waiting.forEach((answer) => void answer(undefined)));
  }

  /** What runs in it is killed when the gate goes, unless it `endsItself`. */
  static async open(bwrap: string, endsItself = false): Promise<Namespace> {
    const [ip, nsenter] = [needed("ip", "iproute2"), needed("nsenter", "util-linux")];
    const rights = ["--unshare-user", "--cap-add", "CAP_NET_ADMIN", "--cap-add", "CAP_NET_BIND_SERVICE"];
    const isRoot = isRealRoot();
    const setup = ["/bin/sh", "-c", SETUP, "sh", ip, systemTool("nft") ?? "false", RULES, process.execPath];
    const args = [...(isRoot ? [] : rights), "--unshare-net", "--dev-bind", "/", "/", ...setup, `(${doorway})()`];
    const child = spawn(bwrap, args, {
      cwd: "/",
      env: endsItself ? { ENDS_ITSELF: "1" } : {},
      detached: true,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    child.on("error", () => {});
    const complaint = child.stderr ? text(child.stderr).catch(messageOf) : "";
    const failure = once(child, "close").then(async () => (await complaint).trim().split("\n")[0], messageOf);
    const ready = await Promise.race([once(child, "message").catch(() => failure), failure]);
    if (!Array.isArray(ready))
      throw new HoldpointError(
        "unavailable",
        `The gate cannot make a network namespace (${ready || "it ended at once"}).`,
      );
    const [{ pid, redirects }] = ready;
    const asUser = isRoot ? [] : ["--user", "--preserve-credentials"];
    return new Namespace(child, pid, redirects, [nsenter, "--target", String(pid), "--net", ...asUser, "--"]);
  }

  get catching(): Address[] {
    return (this.catchesAll ? [CATCHING_PORT] : WEB_PORTS).map((port) => ({ host: "0.0.0.0", port }));
  }

  /** Nothing, where the port is taken. Its connections start paused, and may be half open. */
  async listen(address: Address): Promise<Server | undefined> {
    const server = await this.#order<Server>("listen", address);
    return (
      server &&
      Object.assign(server, { allowHalfOpen: true, pauseOnConnect: true, noDelay: true }).on("error", () => {})
    );
  }

  bind(address: Address): Promise<Datagrams | undefined> {
    return this.#order("bind", address);
  }

  /** Joins a connection from outside to a server in here. */
  connect(address: Address, socket: Socket): void {
    this.#child.send({ ...address, to: "connect" }, socket, (error) => error && socket.destroy());
  }

  /** The listeners that give `caught` each connection to another machine, with where it was meant for. */
  async intercept(caught: (socket: Socket, meantFor: Address) => void): Promise<(Server | undefined)[]> {
    const servers = await Promise.all(this.catching.map((address) => this.listen(address)));
    const take = (socket: Socket): void => {
      const { localAddress = "", localPort = 0, remoteAddress = "" } = socket;
      const [, second, high = 0, low = 0] = localAddress.split(".").map(Number);
      const host = this.catchesAll ? remoteAddress : localAddress;
      if (!host || host.startsWith("127.") || (this.catchesAll && second !== 1)) socket.destroy();
      else caught(socket, { host, port: this.catchesAll ? high * 256 + low : localPort });
    };
    return servers.map((server) => server?.on("connection", take));
  }

  /** Ends whatever still runs in here. */
  close(): void {
    if (this.#child.connected) this.#child.disconnect();
  }

  #order<Handle>(to: Order["to"], address: Address): Promise<Handle | undefined> {
    const id = this.#orders++;
    return new Promise<Handle | undefined>((resolve) => {
      this.#waiting.set(id, (handle) => resolve(handle as Handle | undefined));
      this.#child.send({ ...address, id, to }, (error) => error && resolve(undefined));
    }).finally(() => this.#waiting.delete(id));
  }
}
