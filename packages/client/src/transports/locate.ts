import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { HoldpointError } from "#protocol";
import { ifPresent, isAlive, parseObject, readRecord, readText, writeWhole } from "../state.ts";
import type { Server } from "./http.ts";
import type { Identity } from "./workload.ts";

export interface Whereabouts {
  state: string;
  url?: string;
  token?: string;
  identity?: Identity;
}

/** Where `install --url` keeps a token, since hosts do not pass secrets on to their hooks. */
function savedTokenPath(state: string, url: string): string {
  return join(state, "servers", `${encodeURIComponent(url)}.token`);
}

/** A state folder that `up` has served counts until `down` is run, so that no kill or lost file switches its policy off. */
export function hasServer({ state, url = process.env.HOLDPOINT_URL }: Whereabouts): boolean {
  const has = (name: string): boolean => existsSync(join(state, name));
  return Boolean(url) || has("run") || (has("nats") && !has("down"));
}

function runningUp(state: string): { pid: number; running?: { httpUrl: string } } | undefined {
  const turns = (ifPresent(() => readdirSync(join(state, "run"))) ?? []).map((name) => Number.parseInt(name, 10) || 0);
  const path = join(state, "run", `${Math.max(0, ...turns)}.json`);
  // A power cut can leave it empty.
  const claim = parseObject(readText(path) ?? "") && readRecord<{ pid: number }>(path);
  return claim && isAlive(claim.pid) ? claim : undefined;
}

const SERVER_VARIABLE = /^HOLDPOINT_(?:URL|(?:PUBLIC|NATS|NATS_PUBLIC|CLICKHOUSE)_URL|TEMPORAL_ADDRESS)$/;

/** Where Holdpoint itself listens, as far as this process can tell. */
export function ownServers({ state, url }: Whereabouts, env: NodeJS.ProcessEnv): { pid?: number; urls: string[] } {
  const named = Object.entries(env).flatMap(([name, value = ""]) =>
    SERVER_VARIABLE.test(name) ? value.split(",") : [],
  );
  return { pid: runningUp(state)?.pid, urls: url ? [url, ...named] : named };
}

export function checkUrl(url: string): void {
  if (!/^https?:\/\/\S+$/.test(url))
    throw new HoldpointError("invalid_request", `${url} is not a gateway's URL. Start it with http:// or https://.`);
}

export function credentialInEnvironment(): Server["token"] | undefined {
  const { HOLDPOINT_TOKEN: token, HOLDPOINT_IDENTITY: identity } = process.env;
  return token || (identity ? { identity } : undefined);
}

/** The named gateway, or else the `up` that serves the state folder. The local token goes to no other. */
export function locateServer({ state, url = process.env.HOLDPOINT_URL, token, identity }: Whereabouts): Server {
  if (url) {
    checkUrl(url);
    const found =
      token || (identity && { identity }) || readText(savedTokenPath(state, url))?.trim() || credentialInEnvironment();
    if (found) return { url, token: found };
    const next =
      "Set HOLDPOINT_TOKEN to one from `holdpoint agents add`, or HOLDPOINT_IDENTITY to an OIDC token's file.";
    throw new HoldpointError("unauthenticated", `There is no token for ${url}. ${next}`);
  }
  const local = runningUp(state)?.running?.httpUrl;
  const localToken =
    token ||
    (identity && { identity }) ||
    credentialInEnvironment() ||
    readText(join(state, "tokens", "agent"))?.trim();
  if (local && localToken) return { url: local, token: localToken };
  const next = "A person can start it with `holdpoint up`, or run `holdpoint down` to go on without a server.";
  throw new HoldpointError("unavailable", `Holdpoint is not running on ${state}. ${next}`);
}

/** Keeps the environment's token for hooks. Where it gives an identity, a token that was kept would win, and so goes. */
export function saveCredential(state: string, url: string): void {
  const { HOLDPOINT_TOKEN: given, HOLDPOINT_IDENTITY: identity } = process.env;
  const { token } = locateServer({ state, url, token: given, identity });
  if (typeof token === "string") writeWhole(savedTokenPath(state, url), token);
  else rmSync(savedTokenPath(state, url), { force: true });
}
