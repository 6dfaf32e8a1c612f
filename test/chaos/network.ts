import { execFileSync } from "node:child_process";

const ip = (words: string) => execFileSync("ip", words.split(" "));

/** Where a process of the fleet runs. */
export interface Host {
  address: string;
  /** Goes before its command. */
  enter: string[];
}

export const LOOPBACK: Host = { address: "127.0.0.1", enter: [] };

/** Hosts in namespaces of their own, on one bridge. The test's own namespace, from apart.sh, is the `hub`. */
export class Network {
  readonly hub: Host = { address: "10.77.0.1", enter: [] };
  #last = 1;

  constructor() {
    if (JSON.parse(ip("-json link").toString()).length > 1) throw new Error("Run this as `npm run test:chaos`.");
    ip("link add bridge0 up type bridge");
    ip(`address add ${this.hub.address}/24 dev bridge0`);
  }

  addHost(name: string): Host {
    const address = `10.77.0.${++this.#last}`;
    ip(`netns add ${name}`);
    ip(`link add ${name} up master bridge0 type veth peer name eth0 netns ${name}`);
    for (const words of ["link set lo up", "link set eth0 up", `address add ${address}/24 dev eth0`])
      ip(`-n ${name} ${words}`);
    return { address, enter: ["nsenter", `--net=/run/netns/${name}`] };
  }
}

/** Silently drops all that passes between a host and these others, or any other. */
export async function partitionUntil(over: Promise<unknown>, { enter: [program, ...args] }: Host, others?: Host[]) {
  const nft = (input: string) => execFileSync(program, [...args, "nft", "-f", "-"], { input });
  const whom = others ? `{ ${others.map(({ address }) => address)} }` : "10.77.0.0/24";
  nft(`table ip partition {
    chain in { type filter hook input priority 0; ip saddr ${whom} drop; }
    chain out { type filter hook output priority 0; ip daddr ${whom} drop; }
  }\n`);
  await over.finally(() => nft("delete table ip partition\n"));
}
