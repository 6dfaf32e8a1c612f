import {
  type Agent,
  agentsBucket,
  LOCAL_NAMES,
  newToken,
  peopleBucket,
  type ServiceContext,
  type Store,
  tokenHolder,
  tokenMatches,
} from "#bus";
import { type Holder, hasExpired, isActive, type Person } from "#lifecycle";
import { isLocalHost, LOCAL_AGENT, LOCAL_HOSTS, sha256 } from "#protocol";
import { issuingOf } from "./identity/issuing.ts";
import { workloadTokenExpiry } from "./identity/workload-tokens.ts";

/** `tokenHash` and `expiresAt` are those of the token that was shown. */
export type Caller = ({ kind: "agent" } & Agent) | ({ kind: "person" } & Person);

/** Knows who holds which token. */
export class Registry {
  readonly #context: ServiceContext;
  readonly #agents: Store<Agent>;
  readonly #people: Store<Person>;

  private constructor(context: ServiceContext, agents: Store<Agent>, people: Store<Person>) {
    this.#context = context;
    this.#agents = agents;
    this.#people = people;
  }

  static async open(context: ServiceContext): Promise<Registry> {
    const { bus } = context;
    const registry = new Registry(context, await bus.store(agentsBucket), await bus.store(peopleBucket));
    await registry.#registerLocalIdentities();
    return registry;
  }

  /** `host` is the name under which the local agent's token asks to act. */
  async identify(token: string, host = ""): Promise<Caller | undefined> {
    const holder = await this.holderOf(token, host);
    return isActive(holder, Date.now()) ? holder : undefined;
  }

  /** Whose token this is, even if it has expired or been revoked. */
  async holderOf(token: string, host: string): Promise<Caller | undefined> {
    const holder = tokenHolder(token);
    const stored = holder && (await (holder.kind === "agent" ? this.#agents : this.#people).get(holder.name));
    const shown = stored && this.#credentialOf(stored, token);
    if (!shown) return undefined;
    const found = { ...stored, ...shown };
    if ("roles" in found) return { kind: "person", ...found };
    const isForHost = found.name === LOCAL_AGENT && isActive(found, Date.now()) && isLocalHost(host);
    return { kind: "agent", ...(isForHost ? await this.#hostOf(found, host) : found) };
  }

  #credentialOf(holder: Agent | Person, token: string): Pick<Holder, "tokenHash" | "expiresAt"> | undefined {
    const { tokenHash, expiresAt, previous } = holder;
    if ("workload" in holder && holder.workload) {
      const until = workloadTokenExpiry(this.#context.keyring, holder, token);
      return until === undefined ? undefined : { tokenHash, expiresAt: until };
    }
    if (tokenMatches(token, tokenHash)) return { tokenHash, expiresAt };
    if (!previous || !tokenMatches(token, previous.tokenHash)) return undefined;
    return {
      tokenHash: previous.tokenHash,
      expiresAt: hasExpired(holder, Date.parse(previous.until)) ? expiresAt : previous.until,
    };
  }

  /** The hosts that act with the local agent's token. */
  async localHosts(): Promise<string[]> {
    const known = await Promise.all(LOCAL_HOSTS.map((name) => this.#agents.get(name)));
    return known.flatMap((agent) => (agent?.local ? [agent.name] : []));
  }

  /** Registers a host on its first call. The local agent never speaks for one that was enrolled under that name. */
  async #hostOf(cli: Agent, name: string): Promise<Agent> {
    const { workspace, actsFor } = cli;
    const host = await this.#agents.update(name, (known) => {
      if (known && (!known.local || (known.workspace === workspace && known.actsFor === actsFor))) return undefined;
      const fresh = { name, tokenHash: sha256(newToken("agent", name)), revokedNatsKeys: [], revoked: false };
      return { ...fresh, ...known, workspace, actsFor, local: true };
    });
    return host?.local ? host : cli;
  }

  /** Leaves alone one that exists, so that a revoked local identity stays revoked. */
  async #registerLocalIdentities(): Promise<void> {
    const hashes = issuingOf(this.#context).localTokenHashes;
    const agent = { name: LOCAL_NAMES.agent, tokenHash: hashes.agent, revokedNatsKeys: [], revoked: false };
    await this.#agents.swap(agent.name, { ...agent, builtIn: true }, 0);
    for (const role of ["approver", "operator"] as const) {
      const person = { name: LOCAL_NAMES[role], tokenHash: hashes[role], roles: [role], revoked: false };
      await this.#people.swap(person.name, { ...person, builtIn: true }, 0);
    }
  }
}
