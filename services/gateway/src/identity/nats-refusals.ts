import AsyncLock from "async-lock";
import {
  type Agent,
  accountJwt,
  agentsBucket,
  CLAIMS_UPDATE,
  connectNats,
  mintUser,
  type ServiceContext,
  usesForeignCredentials,
} from "#bus";
import { HoldpointError } from "#protocol";
import { refusedKeys } from "./credentials.ts";
import { issuingOf } from "./issuing.ts";

/** Services refuse a revoked agent by themselves. Telling NATS also disconnects it, and ends credentials that were replaced. */
export class NatsRefusals {
  readonly #context: ServiceContext;
  readonly #lock = new AsyncLock({ maxPending: Infinity });
  #told = "";

  constructor(context: ServiceContext) {
    this.#context = context;
  }

  /** `agents` may lag, so they only decide whether to look. */
  async tellIfChanged(agents: Agent[]): Promise<void> {
    if (this.#keysOf(agents).join() !== this.#told) await this.tell();
  }

  async tell(): Promise<void> {
    const { bus, env } = this.#context;
    if (usesForeignCredentials(env) || !bus.connection.info?.auth_required) return;
    await this.#lock.acquire("tell", async () => {
      const keys = this.#keysOf(await (await bus.store(agentsBucket)).values());
      if (keys.length > 0 || this.#told) await this.#send(keys);
      this.#told = keys.join();
    });
  }

  #keysOf(agents: Agent[]): string[] {
    const now = Date.now();
    return [...agents.flatMap((agent) => refusedKeys(agent, now)), ...issuingOf(this.#context).retiredNatsKeys].sort();
  }

  async #send(keys: string[]): Promise<void> {
    const { nats } = issuingOf(this.#context);
    const connection = await connectNats(
      this.#context.env,
      "gateway",
      (await mintUser(nats.system, "revocations")).creds,
    );
    try {
      const answer = await connection.request(CLAIMS_UPDATE, await accountJwt(nats, keys), { timeout: 5000 });
      const { error } = answer.json<{ error?: { description: string } }>();
      if (error) throw new HoldpointError("unavailable", `NATS did not take the revocation: ${error.description}.`);
    } finally {
      await connection.close();
    }
  }
}
