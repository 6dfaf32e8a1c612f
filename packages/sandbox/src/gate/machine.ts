// What /proc says of processes and their listening sockets.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { SocketAddress } from "node:net";
import { endianness } from "node:os";
import type { Address } from "./doorway.ts";

export interface Listener extends Address {
  /** As a descriptor's link names it. */
  socket: string;
}

/** A process can end at any moment, or be someone else's. */
function orElse<Value>(read: () => Value, instead: Value): Value {
  try {
    return read();
  } catch {
    return instead;
  }
}

export const textOf = (path: string): string => orElse(() => readFileSync(path, "utf8"), "");
const linkOf = (path: string): string => orElse(() => readlinkSync(path), "");
const allPids = (): number[] => readdirSync("/proc").map(Number).filter(Boolean);

function addressIn(hex: string): string {
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  if (bytes.length === 4) return bytes.join(".");
  const address = bytes.toString("hex").replace(/(.{4})(?!$)/g, "$1:");
  return new SocketAddress({ address, family: "ipv6" }).address.replace(/^::ffff:(?=\d+\.)/, "");
}

/** In the network namespace of a process. */
export function listenersOf(pid: number): Listener[] {
  const table = textOf(`/proc/${pid}/net/tcp`) + textOf(`/proc/${pid}/net/tcp6`);
  return [...table.matchAll(/: (\w+):(\w{4}) \S+ 0A(?: +\S+){5} +(\d+)/g)].map(([, host = "", port = "", inode]) => ({
    host: addressIn(host),
    port: Number.parseInt(port, 16),
    socket: `socket:[${inode}]`,
  }));
}

/** Changes when a socket is opened or closed there. It is far quicker to read than the sockets' tables. */
export function socketCountOf(pid: number): string {
  return String(
    (textOf(`/proc/${pid}/net/sockstat`) + textOf(`/proc/${pid}/net/sockstat6`)).match(/TCP6?: inuse \d+/g),
  );
}

export function socketsOf(pid: number): string[] {
  return orElse(() => readdirSync(`/proc/${pid}/fd`), []).map((name) => linkOf(`/proc/${pid}/fd/${name}`));
}

export function childrenOf(pid: number): number[] {
  return allPids().filter((other) =>
    textOf(`/proc/${other}/stat`)
      .replace(/^.*\) \S /s, "")
      .startsWith(`${pid} `),
  );
}

/** The other processes in the network namespace of this one, of those in `among`. */
export function neighboursOf(pid: number, among = allPids()): number[] {
  const own = linkOf(`/proc/${pid}/ns/net`);
  return own ? among.filter((other) => other !== pid && linkOf(`/proc/${other}/ns/net`) === own) : [];
}

/** What a hook's gate calls its process. */
export const GATE_TITLE = "holdpoint-gate";

export function processesNamed(title: string): number[] {
  return allPids().filter((pid) => textOf(`/proc/${pid}/comm`) === `${title}\n`);
}
