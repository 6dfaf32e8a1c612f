import { readFile } from "node:fs/promises";
import type { LocalIdentity } from "#bus";
import { HoldpointError, isErrorReply, messageOf } from "#protocol";
import { findRunning } from "./local/running.ts";
import { tokenPath } from "./local/token-files.ts";
import { stateDir } from "./state-folder.ts";

type Query = Record<string, string | number | boolean | undefined>;

export async function localToken(identity: LocalIdentity): Promise<string> {
  return (await readFile(tokenPath(stateDir(), identity), "utf8")).trim();
}

/** The gateway, as one caller: HOLDPOINT_TOKEN's holder if that is set, and otherwise a local identity. */
export class Gateway {
  readonly url: string;
  readonly #token: string;

  private constructor(url: string, token: string) {
    this.url = url;
    this.#token = token;
  }

  static async as(identity: LocalIdentity): Promise<Gateway> {
    const { HOLDPOINT_URL: url, HOLDPOINT_TOKEN: token } = process.env;
    if (url) {
      // The local tokens belong to the local gateway, and are never sent to another.
      if (!token) throw new HoldpointError("invalid_request", "HOLDPOINT_URL is set. Set HOLDPOINT_TOKEN as well.");
      return new Gateway(url.replace(/\/+$/, ""), token);
    }
    return Gateway.local(identity, token);
  }

  /** The gateway of the `up` on this state folder, whatever HOLDPOINT_URL says. */
  static async local(identity: LocalIdentity, token?: string): Promise<Gateway> {
    const running = await findRunning(stateDir());
    if (!running) {
      const next = "Start it with `holdpoint up`, or set HOLDPOINT_DIR to its state folder.";
      throw new HoldpointError("unavailable", `Holdpoint is not running on ${stateDir()}. ${next}`);
    }
    return new Gateway(running.httpUrl, token || (await localToken(identity)));
  }

  /** Throws the gateway's own error where it refuses. */
  async fetch(
    method: string,
    path: string,
    { body, query = {} }: { body?: unknown; query?: Query } = {},
  ): Promise<Response> {
    const given = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, String(value)]],
    );
    const search = given.length > 0 ? `?${new URLSearchParams(Object.fromEntries(given))}` : "";
    const response = await fetch(`${this.url}${path}${search}`, {
      method,
      headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
      body: body === undefined ? undefined : JSON.stringify(body),
    }).catch((error: Error) => {
      const cause = `Cannot reach Holdpoint at ${this.url}: ${messageOf(error.cause ?? error)}.`;
      throw new HoldpointError("unavailable", `${cause} Check that it is running.`);
    });
    if (response.ok) return response;
    const reply: unknown = await response.json().catch(() => undefined);
    if (isErrorReply(reply)) throw new HoldpointError(reply.error.code, reply.error.message);
    throw new HoldpointError("unavailable", `${this.url} answered ${response.status}. Check that it is Holdpoint.`);
  }

  async json<Reply>(...request: Parameters<Gateway["fetch"]>): Promise<Reply> {
    return (await (await this.fetch(...request)).json()) as Reply;
  }
}
