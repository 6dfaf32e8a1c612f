import { writeFileSync } from "node:fs";
import { expect } from "vitest";
import type { Launched } from "./processes.ts";
import { PATIENTLY, Stack } from "./stack.ts";

/** A stack whose executor is a process of its own, driven over HTTP as an agent, an approver and an operator. */
export class Previews {
  readonly stack: Stack;
  executor: Launched;
  #ids = 0;

  constructor(options?: ConstructorParameters<typeof Stack>[0]) {
    this.stack = new Stack(options);
  }

  async up({ execution = {}, ...policy }, executorEnv = {}) {
    const pools = { own: { workspaces: [this.stack.workspace] } };
    writeFileSync(this.stack.policyFile, JSON.stringify({ ...policy, execution: { ...execution, pools } }));
    await this.stack.up();
    this.restartExecutor = async () => {
      this.executor = await this.stack.serve("executor", { HOLDPOINT_POOL: "own", ...executorEnv });
    };
    await this.restartExecutor();
  }

  restartExecutor: () => Promise<void>;

  async as(identity, method: string, path: string, body?: unknown) {
    return (await this.stack.http(this.stack.token(identity), method, path, body)).body;
  }

  status = (id: string) => this.as("operator", "GET", `/v1/proposals/${id}`);
  request = (id: string) => this.as("operator", "GET", `/v1/requests/${id}`);
  changes = (id: string) => this.as("operator", "GET", `/v1/changes/${id}`);
  undo = (id: string) => this.as("operator", "POST", `/v1/proposals/${id}/undo`, {});

  /** The status once the proposal has ended or waits for a person. */
  async outcome(id: string) {
    const patiently = { ...PATIENTLY, timeout: 45_000, interval: 25 };
    await expect.poll(async () => (await this.status(id)).state, patiently).not.toMatch(/^(allowed|approved|running)$/);
    return this.status(id);
  }

  async send(action: string | object, more = {}, token = this.stack.token("agent")): Promise<string> {
    const given = typeof action === "string" ? { kind: "shell", command: action } : action;
    const proposal = { id: `p${++this.#ids}`, execute: true, action: given, ...more };
    const { body } = await this.stack.http(token, "POST", "/v1/proposals", proposal);
    expect(body.error).toBeUndefined();
    return body.id;
  }

  async propose(action: string | object, more = {}, token?: string) {
    return this.outcome(await this.send(action, more, token));
  }

  /** Proposes an action that must be asked about with a preview. */
  async previewed(action: string | object, more = {}) {
    const { id, state, next, execution } = await this.propose(action, more);
    expect({ state, why: execution?.unmeasured }, next).toEqual({ state: "pending", why: undefined });
    return { id, ...(await this.changes(id)) };
  }

  async vote(id: string, more = {}) {
    const { digest } = await this.request(id);
    const voted = await this.as("approver", "POST", `/v1/requests/${id}/votes`, { choice: "approve", digest, ...more });
    expect(voted.error).toBeUndefined();
  }

  async approve(id: string, more = {}) {
    await this.vote(id, more);
    return this.outcome(id);
  }

  /** Previews, approves and applies. */
  async apply(action: string | object, more = {}) {
    const shown = await this.previewed(action, more);
    const { state, next, result } = await this.approve(shown.id);
    expect(state, `${next} ${JSON.stringify(result)}`).toBe("succeeded");
    return { ...shown, result };
  }
}
