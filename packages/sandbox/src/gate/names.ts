// Name look-ups in the sandbox. Each name gets an address that stands for it, so nothing leaves until a connection is allowed.
import { createSocket, type Socket } from "node:dgram";
import { getServers } from "node:dns";
import { hostname } from "node:os";
import { decode, encode, type Packet } from "dns-packet";
import { addressOf, bare, isLocalName } from "./addresses.ts";
import { textOf } from "./machine.ts";

const MOST_NAMES = 20_000;
const [NO_SUCH_NAME, REFUSED] = [3, 5];
const RECURSION = 0x180;
const PASSING_MS = 5000;

export const RESOLVER = { host: "127.0.0.1", port: 53 };

/** The files through which a sandbox looks names up. Only names of the loopback stay in its list of hosts. */
export function resolverFiles(): Record<string, string> {
  const local = textOf("/etc/hosts")
    .split("\n")
    .filter((line) => /^\s*(?:127\.|::1\s|0\.0\.0\.0\s)/.test(line));
  return {
    "/etc/resolv.conf": `nameserver ${RESOLVER.host}\n`,
    "/etc/hosts": [...local, `127.0.0.1 ${hostname()}\n`].join("\n"),
  };
}

export class Names {
  /** Names that were looked up, and that no connection has come for. */
  readonly unused = new Set<string>();
  readonly #addresses = new Map<string, string>();
  readonly #names = new Map<string, string>();

  /** `isAskedFor` picks the names whose true records the command is there to show, as dig is. */
  constructor(socket: Socket, isAskedFor: (name: string) => boolean) {
    let isOpen = true;
    socket.on("error", () => {}).on("close", () => (isOpen = false));
    socket.on("message", (message, { address, port }) => {
      const reply = (answer: Buffer): void => void (isOpen && socket.send(answer, port, address, () => {}));
      try {
        const query = decode(message);
        const [question, ...more] = query.questions ?? [];
        const name = question?.name.toLowerCase() ?? "";
        if (question && more.length === 0 && isAskedFor(name))
          passOn(encode({ id: query.id, flags: query.flags, questions: [question] }), reply);
        else
          reply(encode({ id: query.id, type: "response", questions: query.questions, ...this.#answer(name, query) }));
      } catch {
        // A malformed query gets no answer.
      }
    });
  }

  /** The name that an address stands for, or else the address. */
  hostAt(address: string): string {
    const name = this.#names.get(address);
    if (name) this.unused.delete(name);
    return name ?? address;
  }

  #answer(name: string, { questions: [question] = [] }: Packet): Packet {
    const isName = /^[\w-]+(?:\.[\w-]+)*$/.test(name) && !/\.(?:invalid|arpa)$/.test(name);
    if (!question || !isName || addressOf(`${name}:1`)?.host !== name) return { flags: RECURSION | NO_SUCH_NAME };
    if (isLocalName(name))
      return {
        flags: RECURSION,
        answers: question.type === "A" ? [{ ...question, type: "A", data: "127.0.0.1" }] : [],
      };
    if (!this.#addresses.has(name)) {
      if (this.#addresses.size >= MOST_NAMES) return { flags: RECURSION | REFUSED };
      // From the range that is set aside for testing networks.
      const count = this.#addresses.size;
      const address = `198.18.${Math.floor(count / 250)}.${(count % 250) + 1}`;
      this.#addresses.set(name, address);
      this.#names.set(address, name);
      this.unused.add(name);
    }
    const data = this.#addresses.get(name) ?? "";
    return { flags: RECURSION, answers: question.type === "A" ? [{ ...question, type: "A", data }] : [] };
  }
}

function passOn(query: Buffer, reply: (answer: Buffer) => void): void {
  const [server = RESOLVER.host] = getServers();
  const { host, port } = addressOf(server) ?? { host: server, port: RESOLVER.port };
  const socket = createSocket({ type: host.includes(":") ? "udp6" : "udp4", signal: AbortSignal.timeout(PASSING_MS) });
  socket
    .on("error", () => {})
    .once("message", reply)
    .unref();
  socket.send(query, port, bare(host));
}
