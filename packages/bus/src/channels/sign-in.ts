import type { Bucket } from "../channel.ts";

/** A person as they stood at sign-in. A session ends when the name has passed to someone else. */
export interface Principal {
  name: string;
  tokenHash: string;
}

/** The local installation's approver and operator are one human, so a session can stand for several people. */
export interface Session {
  principals: Principal[];
  keyHash: string;
  expiresAt: string;
}

export const SESSION_SECONDS = 12 * 3600;
export const TICKET_SECONDS = 15 * 60;

/** Keyed by the hash of the cookie. */
export const sessionsBucket: Bucket<Session> = {
  kind: "bucket",
  name: "console_sessions",
  writers: ["gateway"],
  readers: [],
  ttl: SESSION_SECONDS,
};

/** Good for one sign-in. */
export interface Ticket {
  principals: Principal[];
  through: "link" | "oidc";
  expiresAt: string;
  used?: boolean;
}

/** Keyed by the hash of the code in the link. */
export const ticketsBucket: Bucket<Ticket> = {
  kind: "bucket",
  name: "sign_in_tickets",
  writers: ["gateway"],
  readers: [],
  ttl: TICKET_SECONDS,
};
