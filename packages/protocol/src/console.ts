import type { ListedRequest } from "./approval.ts";
import type { Stop } from "./controls.ts";
import type { Ruling } from "./decision.ts";
import type { Role } from "./identity.ts";

// What the gateway and its own console say to each other. It is no part of the public API.

/** Sent with the session cookie on every request. Only a page of the gateway's own origin can know its value. */
export const SESSION_KEY_HEADER = "x-holdpoint-key";

export interface Viewer {
  name: string;
  roles: Role[];
}

export interface SignInWays {
  oidc: boolean;
  /** What to type before a command's name, to reach this installation. */
  program: string;
}

/** One line of the live stream. One with no requests only shows that the connection stands. */
export interface LiveUpdate {
  requests: ListedRequest[];
}

export interface ListedAgent {
  name: string;
  workspace?: string;
  actsFor?: string;
  revoked: boolean;
  expiresAt?: string;
  /** Those that cover it or one of its sessions. */
  stops: Stop[];
}

export interface Explanation extends Ruling {
  /** False where no executor could look at the workspace, so that the action was judged by its text alone. */
  sawWorkspace: boolean;
}

export interface ActivePolicy {
  hash: string;
  text: string;
  path?: string;
}
