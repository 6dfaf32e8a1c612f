// Which addresses the gate never connects to, whatever the policy or a person says.
import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { networkInterfaces } from "node:os";
import type { Address } from "./doorway.ts";
import { childrenOf, listenersOf, socketsOf } from "./machine.ts";

/** Where Holdpoint itself listens. */
export interface OwnServers {
  /** The `up` on this machine, whose children are its servers. */
  pid?: number;
  /** URLs, or hosts with ports. */
  urls: string[];
}

function listOf(subnets: string[]): (address: string) => boolean {
  const list = new BlockList();
  const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4");
  for (const [address = "", bits] of subnets.map((subnet) => subnet.split("/")))
    list.addSubnet(address, Number(bits), familyOf(address));
  return (address) => list.check(address, familyOf(address));
}

/** With the metadata services that lie elsewhere, and the same range as NAT64 spells it. */
const isLinkLocal = listOf([
  "169.254.0.0/16",
  "fe80::/10",
  "100.100.100.200/32",
  "168.63.129.16/32",
  "fd00:ec2::/32",
  "64:ff9b::a9fe:0/112",
]);
const isLoopbackAddress = listOf(["127.0.0.0/8", "0.0.0.0/8", "::1/128", "::/128"]);

export const bare = (host: string): string => host.replace(/^\[|\]$/g, "");

/** A host, as URLs spell it, and a port. */
export function addressOf(text: string): Address | undefined {
  const whole = text.includes("://") ? text : `tcp://${text}`;
  const [given, web] = [URL.parse(whole), URL.parse(whole.replace(/^[^:]+/, "http"))];
  const usual: Record<string, number> = { "http:": 80, "https:": 443, "ssh:": 22, "git:": 9418, "nats:": 4222 };
  const port = Number(given?.port) || usual[given?.protocol ?? ""];
  return web && port ? { host: web.hostname.replace(/\.$/, ""), port } : undefined;
}

export const keyOf = ({ host, port }: Address): string => `${host}:${port}`;

export function isLocalName(host: string): boolean {
  return isIP(bare(host)) ? isLoopbackAddress(bare(host)) : /(?:^|\.)localhost$/.test(host);
}

export function ownPorts({ pid, urls }: OwnServers, listeners = pid ? listenersOf(process.pid) : []): number[] {
  const held = new Set(pid ? [pid, ...childrenOf(pid)].flatMap(socketsOf) : []);
  const named = urls.flatMap((url) => addressOf(url) ?? []).filter(({ host }) => isLocalName(host));
  return [...listeners.filter(({ socket }) => held.has(socket)), ...named].map(({ port }) => port);
}

/** Why this resolved address is never reached, if it is not. `mayUse` says which ports of the machine's loopback may be. */
export async function barTo(
  { host, port }: Address,
  own: OwnServers,
  mayUse: (port: number) => boolean,
): Promise<string | undefined> {
  if (isLinkLocal(host))
    return "Link-local addresses, where clouds hand out a machine's credentials, are never reached.";
  const isLoopback = isLoopbackAddress(host);
  const isHere =
    isLoopback || Object.values(networkInterfaces()).some((all) => all?.some(({ address }) => address === host));
  const servers = own.urls.flatMap((url) => addressOf(url) ?? []).filter((server) => server.port === port);
  const theirs = await Promise.all(servers.map((server) => lookup(bare(server.host), { all: true }).catch(() => [])));
  if ((isHere && ownPorts(own).includes(port)) || theirs.flat().some(({ address }) => address === host))
    return "Holdpoint's own ports are never reached.";
  return isLoopback && !mayUse(port)
    ? "That is on the executor's loopback, and not among execution.local_services."
    : undefined;
}
