// An HTTP request, as the policy is asked about it.
import type { IncomingMessage } from "node:http";
import { clip } from "#protocol";
import { Masker } from "../mask/masker.ts";
import { addressOf, keyOf } from "./addresses.ts";
import { type Head, withCredentials } from "./broker.ts";
import { pairsIn } from "./headers.ts";
import type { Passage } from "./passage.ts";
import { pushesIn } from "./pushes.ts";
import type { Caught } from "./referee.ts";
import { isSignIn } from "./settings.ts";
import type { Destination } from "./upstream.ts";
import { secretsIn } from "./watch.ts";

export interface Route extends Destination {
  isSecure: boolean;
}

const LONGEST_URL = 4096;
const NAMES_A_METHOD = /^x-(?:http-)?method(?:-override)?$/i;

export interface Described {
  url: URL;
  head: Head;
  caught: Caught;
  /** Its Host header names another server than the one that it goes to. */
  otherHost?: URL;
}

type RequestHead = Pick<IncomingMessage, "method" | "rawHeaders" | "url">;

export const pathOf = ({ url }: RequestHead): string => url?.replace(/^https?:\/\/[^/?]*\/?/i, "/") ?? "/";

export function urlOf(request: RequestHead, route: Route, host = keyOf(route)): URL {
  const path = pathOf(request);
  return new URL(`${route.isSecure ? "https" : "http"}://${host}${path === "*" ? "/" : path}`);
}

export async function describe(
  passage: Passage,
  request: RequestHead,
  route: Route,
  start: Buffer,
): Promise<Described> {
  const { method = "", rawHeaders } = request;
  const [path, url, headers] = [pathOf(request), urlOf(request, route), pairsIn(rawHeaders)];
  const hosts = headers
    .filter(([name]) => /^host$/i.test(name))
    .map(([, host]) => addressOf(`http://${host}`)?.host ?? "");
  const other = hosts.find((host) => host !== route.host);
  const [settings, watched] = await Promise.all([passage.settings(), passage.watched()]);
  const pushes = method === "POST" ? pushesIn(url, start) : undefined;
  const overrides = headers.filter(([name]) => NAMES_A_METHOD.test(name));
  // A server may read these otherwise than the gate does.
  const isPlain = overrides.length === 0 && !/(?:\/|%2f|\\)(?:\.|%2e){2}(?:[/;\\?]|%2f|$)|[?&]_method=/i.test(path);
  const expectation =
    isPlain || passage.expectations.isAllItsOwn ? passage.expectations.ofRequest(method, url, pushes, settings) : {};
  const isSigningIn = ([name]: [string, string]): boolean => /^authorization$/i.test(name);
  // A registry or a remote is where the tokens that are set up for them belong.
  const isAtHome = (name: string): boolean =>
    (expectation.expected !== undefined || expectation.knownHost === true) &&
    watched.some((secret) => secret.name === name && isSignIn(settings, secret));
  const inSignIn = secretsIn([headers.filter(isSigningIn).join()], watched, url).filter((name) => !isAtHome(name));
  const inRest = secretsIn([path, headers.filter((header) => !isSigningIn(header)).join("\n"), start], watched, url);
  const secrets = [...new Set([...inSignIn, ...inRest])].slice(0, 20);
  const hider =
    secrets.length > 0 ? new Masker(watched.map(({ value }) => ({ value, placeholder: "REDACTED" }))) : undefined;
  const shown = url.origin + clip(hider?.hide(url.pathname + url.search) ?? url.pathname + url.search, LONGEST_URL);
  const action = {
    kind: "http",
    method,
    url: shown,
    ...(overrides.length > 0 && { headers: Object.fromEntries(overrides) }),
  } as const;
  const { added } = withCredentials({ path, headers, body: start }, passage.brokered, url);
  const traffic = {
    credentials: added.length > 0 ? added.slice(0, 20) : undefined,
    ...expectation,
    pushes,
    secrets: secrets.length > 0 ? secrets : undefined,
    barred: await passage.barTo(route),
  };
  return {
    url,
    head: { path, headers },
    caught: { action, traffic },
    otherHost: other === undefined ? undefined : urlOf(request, route, other),
  };
}
