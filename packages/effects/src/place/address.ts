import type { Place } from "#protocol";
import { hostOf } from "../hosts.ts";
import { isKnown } from "../text.ts";

/** The host and port of a URL or a bare address, without its credentials. A socket's path stays whole. */
export function serverOf(address: string): string {
  if (/^(?:\/|unix:)/.test(address)) return address;
  const port = /^(?:[\w+:.-]{1,40}:\/\/)?(?:[^/?#]*@)?[^/?#@]*(:\d+)(?:[/?#]|$)/.exec(address.slice(0, 2048))?.[1];
  // Several servers may be listed, and the first one does not stand for the rest.
  const authority = address.replace(/^[\w+:.-]{1,40}:\/\//, "").split(/[/?#\\]/, 1)[0] ?? "";
  const servers = authority.slice(authority.lastIndexOf("@") + 1);
  return servers.includes(",") ? servers.toLowerCase() : hostOf(address) + (port ?? "");
}

export function withoutPort(server: string): string {
  return server.replace(/^(\[.*\]|[^:,]*):\d+$/, "$1");
}

/** What a database's name, URL or libpq connection string says. */
export function connectionPlace(text: string): Place {
  if (!isKnown(text) && !text.includes("://")) return { host: text, database: text };
  if (!/:\/\/|=/.test(text)) return { database: text };
  const setting = (name: string): string | undefined =>
    [...text.matchAll(new RegExp(`(?:^|[\\s?&])${name} *= *'?([^\\s&']+)`, "g"))].at(-1)?.[1];
  const isUrl = text.includes("://");
  const server = setting("hostaddr") ?? setting("host") ?? (isUrl ? serverOf(text) : "");
  const port = setting("port");
  return {
    context: setting("service"),
    host: (port ? `${withoutPort(server) || "localhost"}:${port}` : server) || undefined,
    database: setting("dbname") ?? /:\/\/[^/?#]*\/([^?#]+)/.exec(text)?.[1],
  };
}

/** A value without the credentials that a URL can hold. */
export function withoutCredentials(value: string): string {
  const [, scheme, path = ""] = /^([\w+:.-]{1,40}:\/\/)[^/?#]*([^?#]*)/.exec(value) ?? [];
  return scheme === undefined ? value : scheme + serverOf(value) + path;
}

/** A git remote as `host/owner/name`, however it is spelt. A remote's own name, or a path, stays as it is. */
export function repositoryOf(given: string): string {
  // A password may hold a slash, and would then be taken for a path.
  const remote = given.replace(/^([\w+]+:\/\/)[^/[@?#\\:]*:(?!\d*[/?#\\])[^@]*@/, "$1");
  const path = /^(?:[\w+]+:\/\/[^/]+\/|[^/:]+:(?!\/\/)\/?)([^?#]*)/.exec(remote)?.[1];
  return path === undefined ? withoutCredentials(remote) : `${hostOf(remote)}/${path.replace(/(?:\.git)?\/?$/, "")}`;
}
