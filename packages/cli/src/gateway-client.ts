import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import type { LocalIdentity } from "#bus";
import { locateServer } from "#client/transports/locate";
import { WorkloadCredentials, whileRenewing } from "#client/transports/workload";
import { HoldpointError, isErrorReply, messageOf } from "#protocol";
import { findRunning } from "./local/running.ts";
import { tokenPath } from "./local/token-files.ts";
import { stateDir } from "./state-folder.ts";

const SILENCE_MS = 300_000;

/** A workload's is asked for at each request, since a command may outlast it. */
type Token = string | (() => Promise<string>);

type Query = Record<string, string | number | boolean | undefined>;

export async function localToken(identity: LocalIdentity): Promise<string> {
  return (await readFile(tokenPath(stateDir(), identity), "utf8")).trim();
}

let workload: WorkloadCredentials | undefined;

async function exchangedToken(identity: string): Promise<string> {
  workload ??= new WorkloadCredentials(() => locateServer({ state: stateDir(), identity }).url, identity);
  return (await workload.current()).token;
}

/** The gateway, as one caller: HOLDPOINT_TOKEN's holder if that is set, and otherwise a local identity. */
export class Gateway {
  readonly url: string;
  #tokens: Token[];

  private constructor(url: string, ...tokens: Token[]) {
    this.url = url;
    this.#tokens = tokens;
  }

  /** `standIn` acts where the first local identity has been revoked. */
  static async as(identity: LocalIdentity, standIn?: LocalIdentity): Promise<Gateway> {
    const { HOLDPOINT_URL: url, HOLDPOINT_TOKEN: given, HOLDPOINT_IDENTITY: source } = process.env;
    // Another machine's gateway knows a workload as nothing else, whatever the command.
    const token = given || (source && (url || identity === "agent") ? () => exchangedToken(source) : undefined);
    if (url) {
      // The local tokens belong to the local gateway, and are never sent to another.
      if (!token) throw new HoldpointError("invalid_request", "HOLDPOINT_URL is set. Set HOLDPOINT_TOKEN as well.");
      return new Gateway(url.replace(/\/+$/, ""), token);
    }
    const gateway = await Gateway.local(identity, token);
    if (standIn && !token) gateway.#tokens.push(await localToken(standIn));
    return gateway;
  }

  /** The gateway of the `up` on this state folder, whatever HOLDPOINT_URL says. */
  static async local(identity: LocalIdentity, token?: Token): Promise<Gateway> {
    const running = await findRunning(stateDir());
    if (!running) {
      const next = "Start it with `holdpoint up`, or set HOLDPOINT_DIR to its state folder.";
      throw new HoldpointError("unavailable", `Holdpoint is not running on ${stateDir()}. ${next}`);
    }
    return new Gateway(running.httpUrl, token || (await localToken(identity)));
  }

  /** The answer as a stream. Throws the gateway's own error where it refuses. */
  async open(
    method: string,
    path: string,
    { body, query = {}, silenceMs = SILENCE_MS }: { body?: unknown; query?: Query; silenceMs?: number } = {},
  ): Promise<IncomingMessage> {
    const given = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, String(value)]],
    );
    const search = given.length > 0 ? `?${new URLSearchParams(Object.fromEntries(given))}` : "";
    const [first = ""] = this.#tokens;
    const token = typeof first === "string" ? first : await first();
    const sent = this.#send(token, method, `${path}${search}`, body, silenceMs);
    const response = await (typeof first === "string" ? sent : whileRenewing(first, sent)).catch((error: unknown) => {
      const cause = `Cannot reach Holdpoint at ${this.url}: ${messageOf(error)}.`;
      throw new HoldpointError("unavailable", `${cause} Check that it is running.`);
    });
    const { statusCode = 0 } = response;
    if (statusCode >= 200 && statusCode < 300) return response;
    const reply = await json(response).catch(() => undefined);
    if (statusCode === 401 && this.#tokens.length > 1) {
      this.#tokens = this.#tokens.slice(1);
      return this.open(method, path, { body, query, silenceMs });
    }
    if (isErrorReply(reply)) throw new HoldpointError(reply.error.code, reply.error.message);
    throw new HoldpointError("unavailable", `${this.url} answered ${statusCode}. Check that it is Holdpoint.`);
  }

  async json<Reply>(...request: Parameters<Gateway["open"]>): Promise<Reply> {
    return (await json(await this.open(...request)).catch(() => {
      throw new HoldpointError(
        "unavailable",
        `${this.url} gave no whole answer. Check that it is Holdpoint, and runs.`,
      );
    })) as Reply;
  }

  /** On node:http, since loading `fetch` would take a third of a command's time. */
  async #send(token: string, method: string, path: string, body: unknown, timeout: number): Promise<IncomingMessage> {
    const { request } = this.url.startsWith("https:") ? await import("node:https") : await import("node:http");
    const text = Buffer.isBuffer(body) ? body : body === undefined ? "" : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": Buffer.isBuffer(body) ? "application/octet-stream" : "application/json",
      "content-length": Buffer.byteLength(text),
    };
    return new Promise((resolve, reject) => {
      const sending = request(`${this.url}${path}`, { method, headers, timeout }, resolve);
      sending.on("timeout", () => sending.destroy(new Error("it did not answer in time")));
      sending.on("error", reject).end(text);
    });
  }
}
