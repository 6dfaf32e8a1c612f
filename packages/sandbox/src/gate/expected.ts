// Which requests need no question of their own: those that the allowed command names, and everyday fetching.
import type { Effect, Traffic } from "#protocol";
import { matchesAny } from "#rules";
import { addressOf, isLocalName, keyOf } from "./addresses.ts";
import { hostMatches } from "./broker.ts";
import type { Address } from "./doorway.ts";
import type { Settings } from "./settings.ts";

export type Expectation = Pick<Traffic, "expected" | "knownHost">;

/** The command, with the effects that it was allowed for. A rehearsal has been allowed none. */
export interface Allowed {
  command: string;
  effects: Effect[];
}

const RUNS_CODE = /^shell\.(?:run|opaque|install)$/;
const WEB_CLIENT = /^(?:curl|wget|https?|xh)$/;
const ADDRESSES = /\b(?:https?|ssh|git):\/\/[^\s"']+|(?<=\s)(?:[\w.-]+@)?[\w-]+(?:\.[\w-]+)+:[^\s"']+/g;
/** Queries that travel as a POST. */
const REGISTRY_QUERY = /\/-\/npm\/v1\/security\//;
const GIT_QUERY = /\/(?:git-upload-pack|info\/lfs\/objects\/batch)$/;
const MOST_REDIRECTS_KEPT = 10_000;

const isRead = (method: string): boolean => method === "GET" || method === "HEAD";
const partsOf = (effects: Effect[]): string => effects.map(({ part = "" }) => ` ${part}`).join("");

/** With or without `.git`, and with no credentials. */
function repositoryAt(remote: string): string | undefined {
  const url = /^(?:git\+)?https?:/.test(remote) ? URL.parse(remote.replace(/^git\+/, "")) : undefined;
  return url ? url.origin + url.pathname.replace(/(?:\.git)?(?:@[^/]*)?\/*$/, "") : undefined;
}

function sshServerOf(remote: string): Address | undefined {
  if (/^https?:/.test(remote)) return undefined;
  return addressOf(remote.includes("://") ? remote.replace(/^git\+/, "") : `ssh://${remote.split(":", 1)[0]}`);
}

export class Expectations {
  readonly #allowed: Allowed;
  readonly #remote: Effect[];
  readonly #runsCode: boolean;
  readonly #clientHosts: string[];
  readonly #redirects = new Map<string, Traffic["expected"]>();

  /** `clientHosts` are those of the credentials that the command's programs were given. */
  constructor(allowed: Allowed, clientHosts: string[] = []) {
    this.#allowed = allowed;
    this.#remote = allowed.effects.filter(({ network }) => network);
    this.#runsCode = allowed.effects.some(({ kind }) => RUNS_CODE.test(kind));
    const clients = this.#remote.filter((effect) => this.#isClients(effect));
    const places = clients.flatMap(({ host, place }) =>
      [host, place?.host, place?.cluster].flatMap((each) => each ?? []),
    );
    this.#clientHosts = clients.length > 0 ? [...places, ...clientHosts] : [];
  }

  /** Every program in the command was read, and one is a client that picks its own requests, as kubectl and psql do. */
  get isAllItsOwn(): boolean {
    return !this.#runsCode && this.#remote.some((effect) => this.#isClients(effect));
  }

  /** The ports of this machine that the command names. */
  get localPorts(): number[] {
    const named = this.#remote.flatMap(({ target, place }) => [target, place?.host, place?.cluster]);
    return [...named, ...this.#clientHosts, ...(partsOf(this.#remote).match(ADDRESSES) ?? [])]
      .flatMap((text) => (text && addressOf(text)) || [])
      .flatMap(({ host, port }) => (isLocalName(host) ? port : []));
  }

  looksUp(name: string): boolean {
    return this.#remote.some(
      ({ host, program = "" }) => host === name && /^(?:dig|nslookup|host|drill)$/.test(program),
    );
  }

  ofConnection(to: Address, { remotes }: Settings): Expectation {
    const git = this.#remote.filter(({ program }) => program === "git");
    const servers = git.length > 0 ? [...remotes, ...(partsOf(git).match(ADDRESSES) ?? [])].map(sshServerOf) : [];
    const isGits = servers.some((server) => server && keyOf(server) === keyOf(to));
    const isAlone = !this.#runsCode && this.#remote.some(({ host }) => host === to.host);
    return this.isAllItsOwn || isGits || isAlone ? { expected: "named" } : {};
  }

  ofRequest(method: string, url: URL, pushes: Traffic["pushes"], settings: Settings): Expectation {
    if (this.#names(method, url) || this.#gitNames(method, url, pushes, settings)) return { expected: "named" };
    if (isEveryday(method, url, pushes, settings)) return { expected: "everyday" };
    const followed = isRead(method) ? this.#redirects.get(url.href) : undefined;
    if (followed) return { expected: followed };
    if (this.isAllItsOwn) return { expected: "named" };
    return this.#clientHosts.some((host) => hostMatches([host], url.host)) ? { knownHost: true } : {};
  }

  /** Where an expected request is sent on to, as a registry does to its storage, may be read too. */
  redirected(expected: Traffic["expected"], to: URL): void {
    if (this.#redirects.size >= MOST_REDIRECTS_KEPT) this.#redirects.clear();
    this.#redirects.set(to.href.replace(/#.*/, ""), expected);
  }

  #isClients({ kind, program = "", target }: Effect): boolean {
    if (RUNS_CODE.test(kind) || program === "git") return false;
    return WEB_CLIENT.test(program)
      ? target === "unknown" && !this.#runsCode
      : !(this.#runsCode && namesAddress(kind, target));
  }

  #names(method: string, url: URL): boolean {
    const { command } = this.#allowed;
    const hasNamedQuery =
      !this.#runsCode ||
      [...url.searchParams]
        .flat()
        .every((text) => command.includes(text) || command.includes(encodeURIComponent(text)));
    const isNamed = ({ target, why }: Effect): boolean =>
      why.startsWith(`sends ${method} to `) || (method === "HEAD" && why.startsWith("sends GET to "))
        ? matchesAny([target.replace(/…|\[redacted\]/g, "*")], url.origin + url.pathname)
        : false;
    const installs = partsOf(this.#remote.filter(({ kind }) => kind === "shell.install")).match(URLS) ?? [];
    return (
      (hasNamedQuery && this.#remote.some(isNamed)) ||
      (isRead(method) && installs.some((named) => url.href.startsWith(named)))
    );
  }

  #gitNames(method: string, url: URL, pushes: Traffic["pushes"], { remotes }: Settings): boolean {
    const git = this.#remote.filter(({ program, kind }) => program === "git" || kind === "shell.install");
    const named = partsOf(git).match(ADDRESSES) ?? [];
    if (git.length === 0) return false;
    if (!pushes?.length) {
      const isGitsOwn =
        !this.#runsCode && /\/(?:info\/refs|git-upload-pack|git-receive-pack|info\/lfs\/.*)$/.test(url.pathname);
      const isFetch = isRead(method) || GIT_QUERY.test(url.pathname) || pushes !== undefined;
      const isPushesFiles = !this.#runsCode && git.some(({ kind }) => kind === "git.push") && method === "PUT";
      return isPushesFiles || (isFetch && (isGitsOwn || liesIn(url, named)) && !liesIn(url, remotes));
    }
    const isAllowed = ({ ref, deletes }: { ref: string; deletes: boolean }): boolean =>
      git.some(({ kind, target }) => {
        const isThatRef = [`refs/heads/${target}`, `refs/tags/${target}`, `refs/${target}`, target].includes(ref);
        const isAny = !this.#runsCode && /^(?:unknown|\*|tags\/every tag)$/.test(target);
        return (kind === "git.rewrite" || (kind === "git.push" && !deletes)) && (isThatRef || isAny);
      });
    return (!this.#runsCode || liesIn(url, [...remotes, ...named])) && pushes.every(isAllowed);
  }
}

const URLS = /https?:\/\/[^\s"']+/g;

function namesAddress(kind: string, target: string): boolean {
  return kind === "shell.network" || /^https?:/.test(target) || target === "unknown";
}

function liesIn(url: URL, remotes: string[]): boolean {
  const address = url.origin + url.pathname;
  const repositories = remotes.flatMap((remote) => repositoryAt(remote) ?? []);
  return repositories.some(
    (root) =>
      address.startsWith(root) && /^(?:\.git)?\/(?:info\/|objects\/|HEAD$|git-)/.test(address.slice(root.length)),
  );
}

function isEveryday(method: string, url: URL, pushes: Traffic["pushes"], settings: Settings): boolean {
  const { registries, packages, remotes } = settings;
  if (registries.includes(url.origin) && (isRead(method) || (method === "POST" && REGISTRY_QUERY.test(url.pathname))))
    return true;
  if (isRead(method) && packages.includes(url.href)) return true;
  // Before a large push, git sends an empty one.
  const isQuery = method === "POST" && (GIT_QUERY.test(url.pathname) || pushes?.length === 0);
  return (isRead(method) || isQuery) && liesIn(url, remotes);
}

/** The refs that a git push would update, from the start of its body. Nothing, unless the whole list is there. */
export function pushesIn(url: URL, body: Buffer): Traffic["pushes"] {
  if (!url.pathname.endsWith("/git-receive-pack")) return undefined;
  const pushes: NonNullable<Traffic["pushes"]> = [];
  for (let at = 0; pushes.length <= 100; ) {
    const size = body.toString("latin1", at, at + 4);
    if (size === "0000") return pushes.length > 0 || body.length === 4 ? pushes : undefined;
    const end = at + Number.parseInt(size, 16);
    const line = body.toString("utf8", at + 4, end);
    const [, tip, ref] = /^[\da-f]{40,64} ([\da-f]{40,64}) ([^\0\n]{1,256})(?:[\0\n]|$)/.exec(line) ?? [];
    if (tip && ref) pushes.push({ ref, deletes: /^0+$/.test(tip) });
    else if (!line.startsWith("shallow ")) return undefined;
    at = end;
  }
  return undefined;
}
