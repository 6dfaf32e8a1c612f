// Which requests need no question of their own: those that the allowed command names, and everyday fetching.
import { type Effect, type Traffic, UNSEEN } from "#protocol";
import { matchesAny } from "#rules";
import { addressOf, isLocalName, keyOf } from "./addresses.ts";
import { hostMatches } from "./broker.ts";
import { isPlainClient, isPublisher, isResolver, isWebClient } from "./clients.ts";
import type { Address } from "./doorway.ts";
import type { Settings } from "./settings.ts";

export type Expectation = Pick<Traffic, "expected" | "knownHost">;

/** The command, with the effects that it was allowed for. A rehearsal has been allowed none. */
export interface Allowed {
  command: string;
  effects: Effect[];
}

const RUNS_CODE = /^shell\.(?:run|opaque|install)$/;
const URLS = /https?:\/\/[^\s"']+/g;
const ADDRESSES = /\b(?:https?|ssh|git):\/\/[^\s"']+|(?<=\s)(?:[\w.-]+@)?[\w-]+(?:\.[\w-]+)+:[^\s"']+/g;
/** Queries that travel as a POST. */
const REGISTRY_QUERY = /\/-\/npm\/v1\/security\//;
const GIT_QUERY = /\/(?:git-upload-pack|info\/lfs\/objects\/batch)$/;
const MOST_REDIRECTS_KEPT = 10_000;

/** `terraform init` and `helm repo update` only download. */
export const runsCode = ({ kind, network, program = "" }: Effect): boolean =>
  RUNS_CODE.test(kind) && !(kind === "shell.run" && network && /^(?:terraform|tofu|helm)$/.test(program));
const isRead = (method: string): boolean => method === "GET" || method === "HEAD";
const runsNoCode = (program: string): boolean =>
  program === "git" || [isPlainClient, isWebClient, isResolver].some((is) => is(program));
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
    this.#runsCode = allowed.effects.some(runsCode) || !this.#remote.every(({ program = "" }) => runsNoCode(program));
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

  /** Whether the command names this port of the machine, or leaves it to a client's settings, as a bare `psql` does. */
  usesLocalPort(port: number): boolean {
    const places = this.#remote.flatMap(({ place }) => [place?.host, place?.cluster].flatMap((each) => each ?? []));
    const isLeftOpen = (host: string): boolean => host.startsWith(UNSEEN) || isLocalName(host);
    const named = [
      ...this.#remote.map(({ target }) => target),
      ...places,
      ...this.#clientHosts,
      ...(partsOf(this.#remote).match(ADDRESSES) ?? []),
    ];
    return (
      (this.isAllItsOwn &&
        (places.some(isLeftOpen) || this.#remote.some(({ place }) => place?.context && !place.cluster))) ||
      named.map(addressOf).some((address) => address?.port === port && isLocalName(address.host))
    );
  }

  looksUp(name: string): boolean {
    return this.#remote.some(({ host, program = "" }) => host === name && isResolver(program));
  }

  ofConnection(to: Address, { remotes }: Settings): Expectation {
    const git = this.#remote.filter(({ program }) => program === "git");
    const servers = git.length > 0 ? [...remotes, ...(partsOf(git).match(ADDRESSES) ?? [])].map(sshServerOf) : [];
    const isGits = servers.some((server) => server && keyOf(server) === keyOf(to));
    const isAlone = !this.#runsCode && this.#remote.some(({ host }) => host === to.host);
    return this.isAllItsOwn || isGits || isAlone ? { expected: "named" } : {};
  }

  ofRequest(method: string, url: URL, pushes: Traffic["pushes"], settings: Settings): Expectation {
    const isRegistry = settings.registries.some((registry) => `${registry}/`.startsWith(`${url.origin}/`));
    const publishes = this.#remote.some(({ kind, program = "" }) => kind === "api.write" && isPublisher(program));
    if (
      (publishes && isRegistry && /^(?:PUT|POST)$/.test(method)) ||
      this.#names(method, url) ||
      this.#gitNames(method, url, pushes, settings)
    )
      return { expected: "named" };
    if (isEveryday(method, url, pushes, settings)) return { expected: "everyday" };
    const followed = isRead(method) ? this.#redirects.get(url.href) : undefined;
    if (followed) return { expected: followed };
    if (this.isAllItsOwn) return { expected: "named" };
    // A registry may keep its files under another path, beside an API that is no everyday reading.
    return isRegistry || hostMatches(this.#clientHosts, url.host) ? { knownHost: true } : {};
  }

  /** Where an expected request is sent on to, as a registry does to its storage, may be read too. */
  redirected(expected: Traffic["expected"], to: URL): void {
    if (this.#redirects.size >= MOST_REDIRECTS_KEPT) this.#redirects.clear();
    this.#redirects.set(to.href.replace(/#.*/, ""), expected);
  }

  #isClients({ kind, program = "", target }: Effect): boolean {
    if (RUNS_CODE.test(kind) || program === "git" || isResolver(program)) return false;
    return isWebClient(program)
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
  const isInRegistry = registries.some((registry) => (url.origin + url.pathname).startsWith(`${registry}/`));
  if (isInRegistry && (isRead(method) || (method === "POST" && REGISTRY_QUERY.test(url.pathname)))) return true;
  if (isRead(method) && packages.includes(url.href)) return true;
  // Before a large push, git sends an empty one.
  const isQuery = method === "POST" && (GIT_QUERY.test(url.pathname) || pushes?.length === 0);
  return (isRead(method) || isQuery) && liesIn(url, remotes);
}
