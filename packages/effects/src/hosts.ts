import { isLoopback } from "#protocol";

/** The host in a URL, in `user@host:path`, or on its own. */
export function hostOf(address: string): string {
  const authority = address.replace(/^[\w+:.-]{1,40}:\/\//, "").split(/[/?#\\]/, 1)[0] ?? "";
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  return (host.startsWith("[") ? host.slice(0, host.indexOf("]") + 1) : (host.split(":", 1)[0] ?? "")).toLowerCase();
}

/** Loopback, and the other names by which a client reaches its own machine. */
export function isThisMachine(host: string): boolean {
  return isLoopback(host) || /^(?:(?:[\w-]+\.)+localhost|0\.0\.0\.0)$/.test(host);
}
