// One command's way out: the gate judges each request and connection that its code makes, as it makes it.
import { existsSync } from "node:fs";
import { connect, isIP, type Socket } from "node:net";
import { join as joinPath } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HoldpointError, type Traffic } from "#protocol";
import { resolved } from "../paths.ts";
import { addressOf, bare, barTo, keyOf, type OwnServers } from "./addresses.ts";
import type { Authority } from "./authority.ts";
import type { Brokered, ServerTrust } from "./broker.ts";
import { Connections } from "./connections.ts";
import type { Address } from "./doorway.ts";
import { type Allowed, Expectations } from "./expected.ts";
import { Loopback } from "./loopback.ts";
import { neighboursOf } from "./machine.ts";
import { Names, RESOLVER, resolverFiles } from "./names.ts";
import type { Namespace } from "./namespace.ts";
import { connectionTo, join, type Passage, type Watched } from "./passage.ts";
import { type Answer, type Decider, Referee } from "./referee.ts";
import { readSettings } from "./settings.ts";
import { certificatesIn, type Trust, trustIn, usersAuthorities } from "./trust.ts";
import { Upstream } from "./upstream.ts";

export interface GateOptions {
  run: Traffic["run"];
  allowed: Allowed;
  /** The command as people may be shown it. */
  summary: string;
  /** The workspace, and the folder that the command starts in. */
  folders: string[];
  home: string;
  env: NodeJS.ProcessEnv;
  decider: Decider;
  own(): OwnServers;
  /** In the executor, the ports of its loopback that the policy lists. Under a hook the whole loopback is shared. */
  localServices?: number[];
  watched(): Promise<Watched[]>;
  brokered: Brokered[];
  servers?: Record<string, ServerTrust>;
  /** Servers whose TLS could not be read in an earlier run of this command, by host and port. */
  unread: { has(server: string): boolean; add(server: string): unknown };
  say(note: string): void;
}

/** What a sandbox needs in order to use the gate. */
export interface Entrance extends Trust {
  enter: string[];
  /** Variables to take away. */
  unset: string[];
}

export interface Gate {
  entrance: Entrance;
  referee: Referee;
  /** The confined processes that are still there, and those of them that serve a published port. */
  occupants(among?: number[]): number[];
  servers(): number[];
  /** Waits a moment for what is under way, and says what a command that failed may have wanted. */
  settle(hasFailed: boolean): Promise<void>;
  /** Ends every open connection. */
  cut(): void;
  close(): Promise<void>;
}

const PROXY_VARIABLE = /^(?:https?|all)_proxy$/i;
const JAVA_PROGRAM = /^(?:java|mvnw?|gradlew?|sbt|kotlinc?|lein|clojure|bazel(?:isk)?)$/;
const JAVA_PROJECTS = ["pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "android"];
const MOST_NOTES = 8;
const SETTLING_MS = 1000;
/** Shorter values, and plain words, turn up in ordinary addresses by chance. */
const isTelling = ({ value }: Watched): boolean =>
  value.length >= 16 || (value.length >= 8 && /\d/.test(value) && /\D/.test(value));

function lazily<Value>(make: () => Promise<Value>): () => Promise<Value> {
  let made: Promise<Value> | undefined;
  return () => (made ??= make());
}

/** Takes the namespace while it is still being made, and closes it should the gate not open. */
export async function openGate(opening: Promise<Namespace>, options: GateOptions): Promise<Gate> {
  const [made, loaded] = await Promise.allSettled([
    opening,
    import("./authority.ts").then(({ makeAuthority }) => makeAuthority()),
  ]);
  if (made.status === "rejected") throw made.reason;
  try {
    if (loaded.status === "rejected") throw loaded.reason;
    return await assemble(made.value, loaded.value, options);
  } catch (error) {
    made.value.close();
    throw error;
  }
}

function passageFor(options: GateOptions): Passage & { mayUse(port: number): boolean } {
  const { allowed, folders, home, env, localServices, brokered, unread, run } = options;
  const said = new Set<string>();
  const say = (note: string): void => {
    if (said.size > MOST_NOTES || said.has(note)) return;
    said.add(note);
    options.say(
      said.size > MOST_NOTES ? "The gate has more to say of this command than is shown. The record has it all." : note,
    );
  };
  const expectations = new Expectations(
    allowed,
    brokered.flatMap(({ hosts }) => hosts),
  );
  const referee = new Referee(options.decider, { command: options.summary, run }, say);
  const settings = lazily(() => readSettings([...new Set(folders)], home, env));
  const ports = [...(localServices ?? []), ...expectations.localPorts];
  const mayUse = (port: number): boolean => !localServices || expectations.isAllItsOwn || ports.includes(port);
  const barToAddress = (to: Address): Promise<string | undefined> => barTo(to, options.own(), mayUse);
  const authorities = async (): Promise<string[]> => [
    ...usersAuthorities(env),
    ...certificatesIn((await settings()).authorities),
  ];
  const literalBars = new Map<string, Promise<string | undefined>>();
  const admitted = new Map<string, Promise<Answer>>();
  const passage: Passage = {
    ...{ referee, expectations, settings, brokered, say },
    troubles: new Set(),
    upstream: new Upstream({ barTo: barToAddress, authorities, servers: options.servers ?? {} }),
    watched: lazily(async () => (await options.watched()).filter(isTelling)),
    async barTo({ host, port }): Promise<string | undefined> {
      if (!isIP(bare(host))) return undefined;
      return remembered(literalBars, keyOf({ host, port }), () => barToAddress({ host: bare(host), port }));
    },
    admit(to, { secrets } = {}): Promise<Answer> {
      return remembered(admitted, `${keyOf(to)} ${secrets}`, async () => {
        const isListed = localServices?.includes(to.port) && /^(?:127\.|\[::1\])/.test(to.host);
        const expectation = isListed
          ? { expected: "everyday" as const }
          : expectations.ofConnection(to, await settings());
        return referee.ask(
          { action: connectionTo(to), traffic: { ...expectation, secrets, barred: await passage.barTo(to) } },
          () => false,
        );
      });
    },
    stopReading(to, why): void {
      unread.add(keyOf(to));
      say(
        `The gate cannot read what is sent to ${keyOf(to)}. ${why} Run the command again, and its connection is judged as a whole.`,
      );
    },
  };
  return { ...passage, mayUse };
}

const MOST_REMEMBERED = 4096;

function remembered<Value>(all: Map<string, Value>, key: string, make: () => Value): Value {
  if (all.size >= MOST_REMEMBERED) all.clear();
  const value = all.get(key) ?? make();
  all.set(key, value);
  return value;
}

async function assemble(namespace: Namespace, authority: Authority, options: GateOptions): Promise<Gate> {
  const { allowed, folders, env, localServices, unread } = options;
  const passage = passageFor(options);
  const { referee, upstream, expectations, say } = passage;
  const unset = Object.keys(env).filter((name) => PROXY_VARIABLE.test(name));
  const spelt = (host: string): string => (host === "localhost" || host === "[::1]" ? "127.0.0.1" : host);
  const proxies = unset
    .flatMap((name) => addressOf(env[name] ?? "") ?? [])
    .map(({ host, port }) => keyOf({ host: spelt(host), port }));
  const isUsersProxy = ({ host, port }: Address): boolean => proxies.includes(keyOf({ host: spelt(host), port }));
  const connections = new Connections(passage, { authority, isUsersProxy, isUnread: (to) => unread.has(keyOf(to)) });

  const resolver = await namespace.bind(RESOLVER);
  if (!resolver) throw new HoldpointError("unavailable", "The gate cannot answer name look-ups in its namespace.");
  const names = new Names(resolver, (name) => expectations.looksUp(name));
  const listeners = await namespace.intercept((socket, { host, port }) =>
    connections.take(socket, { host: names.hostAt(host), port }),
  );
  const connectLocally = (socket: Socket, at: Address): void => {
    const to = { host: at.host === "::1" ? "[::1]" : at.host, port: at.port };
    if (localServices || isUsersProxy(to)) connections.takeLocal(socket, to, localServices?.includes(to.port) ?? false);
    else if (connections.keep(socket)) join(socket, connect({ ...at, noDelay: true }));
  };
  const sharing = { own: options.own, mayUse: passage.mayUse, publishes: !localServices, connect: connectLocally };
  const loopback = new Loopback(namespace, sharing, namespace.catching);
  await loopback.follow();

  const mayRunJava =
    allowed.effects.some(({ program = "" }) => JAVA_PROGRAM.test(program.replace(/.*\//, ""))) ||
    folders.some((folder) => JAVA_PROJECTS.some((name) => existsSync(joinPath(folder, name))));
  const trust = trustIn(authority.certificate, env, mayRunJava);
  const files = Object.entries({ ...trust.files, ...resolverFiles() }).flatMap(([path, text]) => {
    const real = path.startsWith("/run/") ? path : resolved(path);
    return real ? [[real, text] as const] : [];
  });
  const cut = (): void => [connections, upstream].forEach((side) => void side.cut());
  return {
    entrance: { enter: namespace.enter, unset, variables: trust.variables, files: Object.fromEntries(files) },
    ...{ referee, cut },
    occupants: (among) => neighboursOf(namespace.pid, among),
    servers: () => loopback.servers,
    async settle(hasFailed): Promise<void> {
      await Promise.race([connections.settled(), sleep(SETTLING_MS, undefined, { ref: false })]);
      for (const trouble of hasFailed ? passage.troubles : []) say(trouble);
      const wanted = [...names.unused].slice(0, 5).join(", ");
      const passing = namespace.catchesAll ? "TCP" : "HTTP on ports 80 and 443, until nftables is installed,";
      if (hasFailed && wanted)
        say(`It looked up ${wanted}, and no connection reached the gate. Only ${passing} can leave the sandbox.`);
    },
    async close(): Promise<void> {
      for (const part of [loopback, resolver, ...listeners, namespace]) part?.close();
      cut();
      await referee.close();
    },
  };
}
