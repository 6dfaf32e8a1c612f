import { setTimeout as sleep } from "node:timers/promises";
import {
  type Action,
  type Ballot,
  type EditPreview,
  type GrantBounds,
  type GrantTerms,
  HoldpointError,
  type ListedRequest,
  type OpenedRequest,
  type Preview,
  type RequestSummary,
} from "#protocol";
import { Gateway } from "../../gateway-client.ts";

/** The agent is needed only where several agents chose the same id. */
export interface RequestName {
  id: string;
  agent?: string;
}

const RECHECK_MS = 2000;
const LOOK_MS = 50;

/** The executor looks again at an action's files before it runs, and at a remote system as it does. */
const isBeingChecked = ({ execute, state, system, revised }: RequestSummary): boolean =>
  execute && (state === "approved" || (state === "running" && (system ?? revised) !== undefined));

/** The gateway's approval routes. */
export class Inbox {
  readonly gateway: Gateway;

  private constructor(gateway: Gateway) {
    this.gateway = gateway;
  }

  static async open(): Promise<Inbox> {
    return new Inbox(await Gateway.as("approver"));
  }

  /** The local operator reads every request, and the local approver answers those that reach them. */
  static async toRead(): Promise<Inbox> {
    return new Inbox(await Gateway.as("operator", "approver"));
  }

  list(query: { agent?: string; group?: string } = {}): Promise<ListedRequest[]> {
    return this.gateway.json("GET", "/v1/requests", { query });
  }

  read(request: RequestName): Promise<OpenedRequest> {
    return this.#ask("GET", request, "");
  }

  /** What a rehearsal or a preview found, where there was one and it found anything. */
  async changes({ id, agent, impact }: RequestSummary): Promise<Preview | undefined> {
    if (!impact) return undefined;
    try {
      return await this.gateway.json("GET", `/v1/changes/${encodeURIComponent(id)}`, { query: { agent } });
    } catch (error) {
      if (error instanceof HoldpointError && error.code === "not_found") return undefined;
      throw error;
    }
  }

  /** An approval that the executor finds outdated gives the request as it waits again. */
  async vote(request: RequestName, ballot: Ballot): Promise<RequestSummary> {
    const outcome = await this.#ask<RequestSummary>("POST", request, "/votes", { ...ballot, channel: "cli" });
    let current = outcome;
    for (const end = Date.now() + RECHECK_MS; isBeingChecked(current) && Date.now() < end; ) {
      await sleep(LOOK_MS);
      current = await this.read(outcome);
    }
    return current.revised?.times === outcome.revised?.times ? outcome : current;
  }

  previewEdit(request: RequestName, action: Action): Promise<EditPreview> {
    return this.#ask("POST", request, "/edit-preview", { action });
  }

  previewGrant(request: RequestName, bounds: GrantBounds): Promise<GrantTerms> {
    return this.#ask("POST", request, "/grant-preview", bounds);
  }

  #ask<Reply>(method: string, { id, agent }: RequestName, rest: string, body?: unknown): Promise<Reply> {
    return this.gateway.json(method, `/v1/requests/${encodeURIComponent(id)}${rest}`, { body, query: { agent } });
  }
}

/** Like requests together, each group at the place of its oldest. */
export function grouped(requests: ListedRequest[]): ListedRequest[][] {
  const groups = new Map<string, ListedRequest[]>();
  for (const request of requests) groups.set(request.group, [...(groups.get(request.group) ?? []), request]);
  return [...groups.values()];
}

/** The action with other text in place of its command, statement or message. Nothing, where it has no such text. */
export function withText(action: Action, text: string): Action | undefined {
  if (action.kind === "shell") return { ...action, command: text };
  if (action.kind === "sql") return { ...action, statement: text };
  return action.kind === "intent" ? { ...action, text } : undefined;
}
