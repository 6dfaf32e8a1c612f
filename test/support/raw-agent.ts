import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type ConnectionOptions, connect, credsAuthenticator, type NatsConnection } from "nats";

interface Credentials {
  name: string;
  token: string;
  creds: string;
  natsUrl: string;
}

export const shell = (command: string) => ({ kind: "shell", command });

/** An agent that has only the `nats` 2.x package and its .creds file. */
export class RawAgent {
  readonly credentials: Credentials;
  readonly connection: NatsConnection;

  constructor(credentials: Credentials, connection: NatsConnection) {
    this.credentials = credentials;
    this.connection = connection;
  }

  static async connect(credentials: Credentials, options?: ConnectionOptions) {
    const connection = await connect({
      servers: credentials.natsUrl,
      authenticator: credsAuthenticator(readFileSync(credentials.creds)),
      inboxPrefix: `_INBOX.${credentials.name}`,
      reconnectTimeWait: 200,
      maxReconnectAttempts: -1,
      ...options,
    });
    return new RawAgent(credentials, connection);
  }

  /** A string body is sent as it is. */
  async request(verb: string, body: unknown) {
    const data = typeof body === "string" ? body : JSON.stringify(body);
    const subject = `holdpoint.agent.${this.credentials.name}.${verb}`;
    return (await this.connection.request(subject, data, { timeout: 70_000 })).json();
  }

  propose(proposal: object) {
    return this.request("propose", proposal);
  }

  /** Proposes a command for the executor. */
  run(id: string, command: string, more: object = {}) {
    return this.propose({ id, execute: true, action: shell(command), ...more });
  }

  settled(id: string) {
    return this.request("status", { id, wait: true });
  }

  /** The status once it is in this state. Fails if the proposal settles in another. */
  async reaches(id: string, state: string) {
    for (const deadline = Date.now() + 60_000; ; await sleep(50)) {
      const status = await this.request("status", { id });
      if (status.state === state) return status;
      const mayMove = ["allowed", "pending", "approved", "running"].includes(status.state);
      if (!mayMove || Date.now() > deadline) throw new Error(`${id} is not ${state}: ${JSON.stringify(status)}`);
    }
  }
}
