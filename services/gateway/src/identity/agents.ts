import {
  type Agent,
  agentsBucket,
  newNatsUser,
  newToken,
  peopleBucket,
  publicNatsUrl,
  revokeGrants,
  type ServiceContext,
  type Store,
} from "#bus";
import { hasExpired, isActive } from "#lifecycle";
import {
  type AgentCredentials,
  type Exchanged,
  HoldpointError,
  isLocalHost,
  isoTime,
  type NewAgent,
  newEvent,
  type Rotated,
  type Rotation,
  sha256,
} from "#protocol";
import { expiryAfter, refusing, renewedExpiry, revoked, rotated, succeeding } from "./credentials.ts";
import type { Vouched } from "./issuers.ts";
import { mintAgent } from "./issuing.ts";
import type { NatsRefusals } from "./nats-refusals.ts";
import { workloadToken } from "./workload-tokens.ts";

/** The route adds the URL at which it was reached. */
type Issued<Credentials = AgentCredentials> = Omit<Credentials, "httpUrl">;

/** No token has this hash. */
const unusableHash = (name: string): string => sha256(newToken("agent", name));

function unknownAgent(name: string): HoldpointError {
  return new HoldpointError("not_found", `There is no agent ${name}. \`holdpoint agents list\` shows which there are.`);
}

export function revokedAgent({ name, workload }: Agent): string {
  return `The agent ${name} has been revoked. An operator can let it back in with \`holdpoint agents ${workload ? "readmit" : "add"} ${name}\`.`;
}

/** Issues, replaces and revokes agents' credentials. */
export class Agents {
  readonly #context: ServiceContext;
  readonly #store: Store<Agent>;
  readonly #nats: NatsRefusals;

  private constructor(context: ServiceContext, store: Store<Agent>, nats: NatsRefusals) {
    this.#context = context;
    this.#store = store;
    this.#nats = nats;
  }

  static async open(context: ServiceContext, nats: NatsRefusals): Promise<Agents> {
    return new Agents(context, await context.bus.store(agentsBucket), nats);
  }

  /** Only an operator may undo a revocation. */
  async add({ name, workspace, actsFor, ttlSeconds }: NewAgent, by: string, isOperator: boolean): Promise<Issued> {
    const { bus, env } = this.#context;
    if (actsFor && !(await (await bus.store(peopleBucket)).get(actsFor))) {
      throw new HoldpointError("not_found", `There is no person ${actsFor}. Add them with \`holdpoint people add\`.`);
    }
    const [token, now] = [newToken("agent", name), Date.now()];
    const expiresAt = expiryAfter(ttlSeconds, now);
    const user = await mintAgent(this.#context, name, expiresAt);
    const credential = { tokenHash: sha256(token), natsKey: user?.key, expiresAt, issuedAt: isoTime(now) };
    let wasTaken = isLocalHost(name);
    await this.#store.update(name, (known) => {
      if (known?.revoked && !isOperator) throw new HoldpointError("forbidden", revokedAgent(known));
      if (isActive(known, now) && !known?.local) {
        throw new HoldpointError(
          "conflict",
          `There is an agent ${name} already. Choose another name, or rotate or revoke it.`,
        );
      }
      wasTaken ||= known !== undefined;
      return {
        name,
        workspace,
        actsFor,
        addedBy: by,
        ...credential,
        ...succeeding(known, now),
        ...refusing(known, [known?.previous], now),
        revoked: false,
      };
    });
    if (wasTaken) await this.#endGrants(name, by);
    await bus.record(newEvent({ type: "agent_added", data: { by, workspace, actsFor, expiresAt } }, { agent: name }));
    return { name, token, creds: user?.creds, natsUrl: publicNatsUrl(env), expiresAt };
  }

  /** Enrols a workload, or keeps it enrolled for longer. Credentials from earlier exchanges last until their own end. */
  async exchange({ name, issuer, claims, subject, workspace, ttlSeconds }: Vouched): Promise<Issued<Exchanged>> {
    const { bus, env, keyring } = this.#context;
    const now = Date.now();
    const expiresAt = expiryAfter(ttlSeconds, now) as string;
    const [by, { key: natsKey, seed: natsSeed }, tokenHash] = [`issuer:${issuer}`, newNatsUser(), unusableHash(name)];
    const current = { workspace, expiresAt, issuedAt: isoTime(now) };
    let wasTaken = false;
    const agent = (await this.#store.update(name, (known) => {
      if (known?.revoked) throw new HoldpointError("forbidden", revokedAgent(known));
      if (known?.workload?.issuer === issuer && known.workload.claims === claims) {
        if (!hasExpired(known, Date.parse(expiresAt) - 1))
          return known.workspace === workspace ? undefined : { ...known, workspace };
        return { ...known, ...current };
      }
      if (isActive(known, now)) {
        const next = "Revoke and readmit it, or change the name that the issuer's entry gives.";
        throw new HoldpointError(
          "conflict",
          `The name ${name} belongs to another agent. ${known?.workload ? "Put more claims in the name that the issuer's entry gives." : next}`,
        );
      }
      wasTaken = known !== undefined;
      const refused = refusing(known, [known?.previous], now);
      return {
        name,
        addedBy: by,
        tokenHash,
        natsKey,
        ...current,
        ...refused,
        ...succeeding(known, now),
        revoked: false,
        workload: { issuer, claims, natsSeed },
      };
    })) as Agent;
    if (agent.tokenHash === tokenHash) {
      if (wasTaken) await this.#endGrants(name, by);
      await bus.record(newEvent({ type: "agent_added", data: { by, subject, workspace, expiresAt } }, { agent: name }));
    }
    const user = await mintAgent(this.#context, name, expiresAt, agent.workload?.natsSeed);
    const token = workloadToken(keyring, agent, expiresAt);
    const expiresInSeconds = Math.max(0, Date.parse(expiresAt) - Date.now()) / 1000;
    return { name, token, creds: user?.creds, natsUrl: publicNatsUrl(env), expiresAt, expiresInSeconds };
  }

  async rotate(name: string, rotation: Rotation, by: string): Promise<Issued<AgentCredentials & Rotated>> {
    const { bus, env } = this.#context;
    const [token, now] = [newToken("agent", name), Date.now()];
    const { value: known, revision } = await this.#store.entry(name);
    if (!known) throw unknownAgent(name);
    if (known.revoked) throw new HoldpointError("conflict", revokedAgent(known));
    if (known.local || known.workload) {
      const why = known.local
        ? "acts with the token of cli. Rotate that"
        : "renews its credentials by itself. To end them, revoke it";
      throw new HoldpointError("conflict", `The agent ${name} ${why}.`);
    }
    const expiresAt = renewedExpiry(known, rotation, now);
    const user = await mintAgent(this.#context, name, expiresAt);
    const agent = rotated(known, { tokenHash: sha256(token), natsKey: user?.key, expiresAt }, rotation, now);
    if (!(await this.#store.swap(name, { ...agent, ...refusing(known, [known.previous], now) }, revision))) {
      throw new HoldpointError("conflict", `Someone else has just changed ${name}. Look at it, and try again.`);
    }
    const times = { expiresAt, previousExpiresAt: agent.previous.until };
    // At the time of the credentials themselves, by which a restored record is known to be older.
    await bus.record({
      ...newEvent({ type: "agent_rotated", data: { by, ...times } }, { agent: name }),
      time: isoTime(now),
    });
    // The new token is shown only now, so it must not be lost for this. The next sweep tries again.
    await this.#nats.tell().catch((err: unknown) => bus.log.warn({ err }, "NATS has not heard of a rotation yet."));
    return { name, token, creds: user?.creds, natsUrl: publicNatsUrl(env), ...times };
  }

  /** `evenIfUnknown` keeps the name from being enrolled anew, where its record has been lost. */
  async revoke(name: string, by: string, evenIfUnknown = false): Promise<void> {
    await this.#store.update(name, (known) => {
      if (!known && !evenIfUnknown) throw unknownAgent(name);
      return revoked(known ?? { name, tokenHash: unusableHash(name), revokedNatsKeys: [], revoked: true }, Date.now());
    });
    await this.#context.bus.record(newEvent({ type: "agent_revoked", data: { by } }, { agent: name }));
    await this.#nats.tell();
    await this.#endGrants(name, by);
  }

  /** Lifts a revocation and issues nothing. The name is then as free as an expired agent's, and what it held stays dead. */
  async readmit(name: string, by: string): Promise<void> {
    const expiresAt = isoTime();
    await this.#store.update(name, (known) => {
      if (!known) throw unknownAgent(name);
      if (!known.revoked) throw new HoldpointError("conflict", `The agent ${name} is not revoked.`);
      const refused = refusing(known, [], Date.now());
      return { name, tokenHash: unusableHash(name), ...refused, revoked: false, expiresAt, issuedAt: expiresAt };
    });
    await this.#context.bus.record(newEvent({ type: "agent_added", data: { by, expiresAt } }, { agent: name }));
  }

  /** What was granted under a name is not its next holder's. */
  #endGrants(name: string, by: string): Promise<number> {
    return revokeGrants(this.#context.bus, by, ({ agent }) => agent === name);
  }
}
