import { readFile } from "node:fs/promises";
import { type Exchanged, HoldpointError, isErrorReply, messageOf } from "#protocol";
import { parseObject } from "../state.ts";
import { send } from "./send.ts";

/** Where an OIDC token comes from: a file, the word `github-actions`, or a function. */
export type Identity = string | (() => string | Promise<string>);

const ATTEMPT = { timeoutMs: 15_000 };
const PAUSE_MS = 1000;

async function fromGitHub(): Promise<string> {
  const {
    ACTIONS_ID_TOKEN_REQUEST_URL: given,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: token,
    HOLDPOINT_AUDIENCE,
  } = process.env;
  if (!given || !token)
    throw new HoldpointError(
      "unauthenticated",
      "This job cannot get an OIDC token. Give it `permissions: {id-token: write}`.",
    );
  const url = new URL(given);
  url.searchParams.set("audience", HOLDPOINT_AUDIENCE || "holdpoint");
  const answer = await send({ url: url.origin, token }, url.pathname + url.search, undefined, ATTEMPT).catch(messageOf);
  const { value } = parseObject(answer) ?? {};
  if (typeof value === "string") return value;
  throw new HoldpointError("unavailable", `GitHub gave no OIDC token: ${answer.slice(0, 200)}. Try again.`);
}

async function oidcToken(identity: Identity): Promise<string> {
  if (typeof identity === "function") return identity();
  if (identity === "github-actions") return fromGitHub();
  // Read each time, since Kubernetes replaces it.
  return readFile(identity, "utf8").catch((error: NodeJS.ErrnoException) => {
    // Not the value, which may be the token itself.
    const next = "Set HOLDPOINT_IDENTITY to the path of an OIDC token, or to github-actions.";
    throw new HoldpointError("unauthenticated", `Cannot read the identity's file (${error.code}). ${next}`);
  });
}

/** A wait may outlast the credentials, and an agent that expires loses the request that it waits for. */
export function whileRenewing<Answer>(renew: () => Promise<unknown>, answer: Promise<Answer>): Promise<Answer> {
  const timer = setInterval(() => renew().catch(() => undefined), PAUSE_MS / 2).unref();
  return answer.finally(() => clearInterval(timer));
}

/** Short-lived credentials, exchanged for an OIDC token and renewed at half their life. */
export class WorkloadCredentials {
  readonly #locate: () => string;
  readonly #identity: Identity;
  /** Times are by `performance.now()`. */
  #held?: { credentials: Exchanged; renewAt: number; endsAt: number };
  #renewing?: Promise<Exchanged>;

  constructor(locate: () => string, identity: Identity) {
    this.#locate = locate;
    this.#identity = identity;
  }

  async current(): Promise<Exchanged> {
    const held = this.#held;
    if (held && performance.now() < held.renewAt) return held.credentials;
    this.#renewing ??= this.#exchange().finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing.catch((error: unknown) => {
      if (!held || performance.now() >= held.endsAt) throw error;
      held.renewAt = Math.min(performance.now() + PAUSE_MS, held.endsAt);
      return held.credentials;
    });
  }

  /** Drops a token that the server has refused, as after a sleep that this process's clock did not count. */
  forget(token: string): void {
    if (this.#held?.credentials.token === token) this.#held = undefined;
  }

  async #exchange(): Promise<Exchanged> {
    const body = JSON.stringify({ token: await oidcToken(this.#identity) });
    const [url, began] = [this.#locate(), performance.now()];
    const answer = await send({ url }, "/v1/exchange", body, ATTEMPT).catch((error: unknown) => {
      throw new HoldpointError(
        "unavailable",
        `Cannot reach Holdpoint at ${url}: ${messageOf(error)}. Check that it is running.`,
      );
    });
    const reply = parseObject(answer);
    if (isErrorReply(reply)) throw new HoldpointError(reply.error.code, reply.error.message);
    if (typeof reply?.token !== "string" || typeof reply.expiresInSeconds !== "number") {
      throw new HoldpointError("unavailable", `${url} did not answer with credentials. Check that it is Holdpoint.`);
    }
    const [credentials, lifeMs] = [reply as Exchanged, reply.expiresInSeconds * 1000];
    this.#held = { credentials, renewAt: began + lifeMs / 2, endsAt: began + lifeMs };
    return credentials;
  }
}
