import type { FastifyRequest } from "fastify";
import { HOST_HEADER, HoldpointError, isoTime, type PersonRole, SESSION_KEY_HEADER } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import { revokedAgent } from "./identity/agents.ts";
import type { Caller } from "./registry.ts";

/** Who may use a route: anyone, or agents and the people who have one of the listed roles. */
export type Access = "public" | readonly ("agent" | PersonRole)[];

declare module "fastify" {
  interface FastifyContextConfig {
    access?: Access;
  }
  interface FastifyRequest {
    caller: Caller;
    /** Everyone for whom the request stands. The local console session is two people. */
    callers: Caller[];
  }
}

/** Runs before any body is read. A route that names no access is open to nobody. */
export function guardRoutes(dependencies: Dependencies): (request: FastifyRequest) => Promise<void> {
  return async (request) => {
    const { access = [] } = request.routeOptions.config;
    if (access === "public" || request.is404) return;
    const callers = await identify(dependencies, request);
    const caller = callers.find((one) => access.some((role) => rolesOf(one).includes(role)));
    if (caller) {
      request.caller = caller;
      request.callers = callers;
      return;
    }
    if (!callers[0]) throw await refuseStranger(dependencies, request);
    const message = `Only an ${access.join(" or ")} may do this, and ${callers[0].name} is not one.`;
    throw await dependencies.refusals.refuse(request, new HoldpointError("forbidden", message), callers[0]);
  };
}

async function refuseStranger({ registry, refusals }: Dependencies, request: FastifyRequest): Promise<HoldpointError> {
  const token = tokenOf(request);
  const revoked = token && (await registry.holderOf(token, String(request.headers[HOST_HEADER])));
  const hadSession = !token && SESSION_KEY_HEADER in request.headers;
  const message = revoked
    ? remedyFor(revoked)
    : hadSession
      ? "You are signed out. Sign in again."
      : "The token is missing, wrong, expired or revoked. Send `Authorization: Bearer TOKEN`.";
  return refusals.refuse(
    request,
    new HoldpointError("unauthenticated", message),
    undefined,
    Boolean(revoked) || hadSession,
  );
}

function remedyFor(holder: Caller): string {
  const { name, revoked, expiresAt = "" } = holder;
  if (expiresAt && expiresAt <= isoTime() && !(revoked && holder.kind === "agent")) {
    const isWorkload = holder.kind === "agent" && holder.workload;
    const next = isWorkload ? "Exchange an OIDC token for a new one." : "Use a newer one, or ask an operator for it.";
    return `This token of ${name} expired at ${expiresAt}. ${next}`;
  }
  if (holder.kind === "agent") return revokedAgent(holder);
  const again = `\`holdpoint people add ${name} --role ${holder.roles.join(",")}\``;
  return `The person ${name} has been revoked. Set HOLDPOINT_TOKEN to a token of your own, or have an operator run ${again}.`;
}

function tokenOf({ headers }: FastifyRequest): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
}

/** The holder of the bearer token, or else the people for whom the console session stands. */
export async function identify({ registry, sessions, site }: Dependencies, request: FastifyRequest): Promise<Caller[]> {
  const token = tokenOf(request);
  if (token) return [(await registry.identify(token, String(request.headers[HOST_HEADER]))) ?? []].flat();
  const session = site.sessionOf(request);
  if (!session) return [];
  site.checkBrowser(request);
  return (await sessions.peopleOf(session.cookie, session.key)).map((person) => ({ kind: "person", ...person }));
}

function rolesOf(caller: Caller): string[] {
  return caller.kind === "person" ? caller.roles : ["agent"];
}

export function isOperator({ callers }: Pick<FastifyRequest, "callers">): boolean {
  return callers.some((caller) => rolesOf(caller).includes("operator"));
}
