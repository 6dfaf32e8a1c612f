import { Client, Connection } from "@temporalio/client";
import { expect, vi } from "vitest";
import { PATIENTLY, type Stack } from "./stack.ts";

/** A person with a token of their own, who answers over HTTP. */
export async function addPerson(stack: Stack, name: string, profile: object = {}) {
  const added = await stack.http(stack.token("operator"), "POST", "/v1/people", {
    name,
    roles: ["approver"],
    ...profile,
  });
  if (added.status !== 200) throw new Error(added.body.error.message);
  const http = (method: string, path: string, body?: unknown) => stack.http(added.body.token, method, path, body);
  /** The request's new state, or why the vote was not counted. */
  const vote = async (id: string, choice: string, more: object = {}): Promise<string> => {
    const { body } = await http("POST", `/v1/requests/${id}/votes`, { choice, ...more });
    return body.error?.message ?? body.state;
  };
  return {
    token: added.body.token as string,
    http,
    vote,
    approve: (id: string, more?: object) => vote(id, "approve", more),
    read: async (id: string) => (await http("GET", `/v1/requests/${id}`)).body,
    inbox: async (agent: string) => (await http("GET", `/v1/requests?agent=${agent}`)).body.map(({ id }) => id),
  };
}
export type Approver = Awaited<ReturnType<typeof addPerson>>;

/** Registers an agent over HTTP, which is much quicker than through the CLI. */
export async function addHttpAgent(stack: Stack, name: string, more: object = {}) {
  const { token } = (await stack.http(stack.token("operator"), "POST", "/v1/agents", { name, ...more })).body;
  const http = async (method: string, path: string, body?: unknown) =>
    (await stack.http(token, method, `/v1/proposals${path}`, body)).body;
  return {
    token: token as string,
    propose: (id: string, command: string, rest: object = {}) =>
      http("POST", "", { id, action: { kind: "shell", command }, ...rest }),
    status: (id: string) => http("GET", `/${id}`),
    settled: (id: string) => http("GET", `/${id}?wait=true`),
    cancel: (id: string) => http("POST", `/${id}/cancel`),
    /** Has the executor take a command, and waits until it is put to people. */
    async hold(id: string, command: string) {
      await this.propose(id, command, { execute: true });
      await vi.waitFor(async () => expect((await this.status(id)).state).toBe("pending"), PATIENTLY);
    },
  };
}

export async function withTemporal<Result>(stack: Stack, work: (client: Client) => Promise<Result>) {
  const connection = await Connection.connect({ address: stack.urls.temporalAddress });
  try {
    return await work(new Client({ connection }));
  } finally {
    await connection.close();
  }
}

/** The data of a proposal's events of one type, once there are this many. */
export async function recorded(stack: Stack, id: string, type: string, count: number) {
  const read = async () => (await stack.events(id)).filter((event) => event.type === type).map(({ data }) => data);
  await vi.waitFor(async () => expect(await read()).toHaveLength(count), PATIENTLY);
  return read();
}
