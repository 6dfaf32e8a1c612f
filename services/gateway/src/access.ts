import type { FastifyRequest } from "fastify";
import { HOST_HEADER, HoldpointError, type Role } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import type { Caller } from "./registry.ts";

/** Who may use a route: anyone, or agents and the people who have one of the listed roles. */
export type Access = "public" | readonly ("agent" | Role)[];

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
    const error = callers[0]
      ? new HoldpointError(
          "forbidden",
          `Only an ${access.join(" or ")} may do this, and ${callers[0].name} is not one.`,
        )
      : new HoldpointError(
          "unauthenticated",
          "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN`.",
        );
    throw await dependencies.refusals.refuse(request, error, callers[0]);
  };
}

/** The holder of the bearer token, or else the people for whom the console session stands. */
export async function identify({ registry, sessions, site }: Dependencies, request: FastifyRequest): Promise<Caller[]> {
  const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
  if (token) return [(await registry.identify(token, String(request.headers[HOST_HEADER]))) ?? []].flat();
  const session = site.sessionOf(request);
  if (!session) return [];
  site.checkBrowser(request);
  return (await sessions.peopleOf(session.cookie, session.key)).map((person) => ({ kind: "person", ...person }));
}

function rolesOf(caller: Caller): string[] {
  return caller.kind === "person" ? caller.roles : ["agent"];
}
