import {
  type Agent,
  accountJwt,
  agentPermissions,
  agentsBucket,
  CLAIMS_UPDATE,
  connectNats,
  LOCAL_NAMES,
  mintUser,
  newToken,
  peopleBucket,
  publicNatsUrl,
  type ServiceContext,
  type ServiceSecrets,
  type Store,
  tokenHolder,
  tokenMatches,
  usesForeignCredentials,
} from "#bus";
import type { Person } from "#lifecycle";
import {
  type AgentCredentials,
  HoldpointError,
  isLocalHost,
  LOCAL_AGENT,
  LOCAL_HOSTS,
  type NewAgent,
  newEvent,
  sha256,
} from "#protocol";

export type Caller = ({ kind: "agent" } & Agent) | ({ kind: "person" } & Person);

type Issuing = NonNullable<ServiceSecrets["issuing"]>;

/** Knows who holds which credentials, and issues and revokes those of agents. */
export class Registry {
  readonly #context: ServiceContext;
  readonly #issuing: Issuing;
  readonly #agents: Store<Agent>;
  readonly #people: Store<Person>;

  private constructor(context: ServiceContext, issuing: Issuing, agents: Store<Agent>, people: Store<Person>) {
    this.#context = context;
    this.#issuing = issuing;
    this.#agents = agents;
    this.#people = people;
  }

  static async open(context: ServiceContext): Promise<Registry> {
    const { bus, secrets } = context;
    if (!secrets.issuing) throw new Error("The gateway was started with another service's secrets.");
    const registry = new Registry(
      context,
      secrets.issuing,
      await bus.store(agentsBucket),
      await bus.store(peopleBucket),
    );
    await registry.#registerLocalIdentities();
    await registry.#tellNatsOfRevocations();
    return registry;
  }

  /** `host` is the name under which the local agent's token asks to act. */
  async identify(token: string, host = ""): Promise<Caller | undefined> {
    const holder = await this.#holderOf(token, host);
    return holder?.revoked ? undefined : holder;
  }

  /** Whose token this was, if they have been revoked and not added again. */
  async revokedHolder(token: string, host: string): Promise<Caller | undefined> {
    const holder = await this.#holderOf(token, host);
    return holder?.revoked ? holder : undefined;
  }

  async #holderOf(token: string, host: string): Promise<Caller | undefined> {
    const holder = tokenHolder(token);
    if (!holder) return undefined;
    const found = await (holder.kind === "agent" ? this.#agents : this.#people).get(holder.name);
    if (!found || !tokenMatches(token, found.tokenHash)) return undefined;
    if ("roles" in found) return { kind: "person", ...found };
    const isForHost = found.name === LOCAL_AGENT && !found.revoked && isLocalHost(host);
    return { kind: "agent", ...(isForHost ? await this.#hostOf(found, host) : found) };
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

  async addAgent({ name, workspace, actsFor }: NewAgent, by: string): Promise<AgentCredentials> {
    const { bus, env } = this.#context;
    if (actsFor && !(await this.#people.get(actsFor))) {
      throw new HoldpointError("not_found", `There is no person ${actsFor}. Add them with \`holdpoint people add\`.`);
    }
    const token = newToken("agent", name);
    const mints = !usesForeignCredentials(env);
    const user = mints ? await mintUser(this.#issuing.nats.account, name, agentPermissions(name)) : undefined;
    await this.#agents.update(name, (known) => {
      if (known && !known.revoked && !known.local) {
        throw new HoldpointError(
          "conflict",
          `There is an agent ${name} already. Choose another name, or revoke it first.`,
        );
      }
      const revokedNatsKeys = known?.revokedNatsKeys ?? [];
      return {
        name,
        workspace,
        actsFor,
        tokenHash: sha256(token),
        natsKey: user?.key,
        revokedNatsKeys,
        revoked: false,
      };
    });
    await bus.record(newEvent({ type: "agent_added", data: { by, workspace, actsFor } }, { agent: name }));
    return { name, token, creds: user?.creds, natsUrl: publicNatsUrl(env) };
  }

  async revokeAgent(name: string, by: string): Promise<void> {
    await this.#agents.update(name, (known) => {
      if (!known) throw new HoldpointError("not_found", `There is no agent ${name}. Check the name.`);
      const revokedNatsKeys = [...known.revokedNatsKeys, ...(known.natsKey ? [known.natsKey] : [])];
      return { ...known, natsKey: undefined, revokedNatsKeys, revoked: true };
    });
    await this.#context.bus.record(newEvent({ type: "agent_revoked", data: { by } }, { agent: name }));
    await this.#tellNatsOfRevocations();
  }

  /** Leaves alone one that exists, so that a revoked local identity stays revoked. */
  async #registerLocalIdentities(): Promise<void> {
    const hashes = this.#issuing.localTokenHashes;
    const agent = { name: LOCAL_NAMES.agent, tokenHash: hashes.agent, revokedNatsKeys: [], revoked: false };
    await this.#agents.swap(agent.name, { ...agent, builtIn: true }, 0);
    for (const role of ["approver", "operator"] as const) {
      const person = { name: LOCAL_NAMES[role], tokenHash: hashes[role], roles: [role], revoked: false };
      await this.#people.swap(person.name, { ...person, builtIn: true }, 0);
    }
  }

  /** Services refuse a revoked agent by themselves. This also disconnects it, so that it hears no more updates. */
  async #tellNatsOfRevocations(): Promise<void> {
    const { bus, env } = this.#context;
    if (usesForeignCredentials(env) || !bus.connection.info?.auth_required) return;
    const revoked = (await this.#agents.values()).flatMap((agent) => agent.revokedNatsKeys);
    const keys = [...revoked, ...this.#issuing.retiredNatsKeys];
    if (keys.length === 0) return;
    const { nats } = this.#issuing;
    const connection = await connectNats(env, "gateway", (await mintUser(nats.system, "revocations")).creds);
    try {
      const answer = await connection.request(CLAIMS_UPDATE, await accountJwt(nats, keys), { timeout: 5000 });
      const { error } = answer.json<{ error?: { description: string } }>();
      if (error) throw new HoldpointError("unavailable", `NATS did not take the revocation: ${error.description}.`);
    } finally {
      await connection.close();
    }
  }
}
