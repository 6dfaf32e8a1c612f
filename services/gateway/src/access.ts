import type { FastifyRequest } from "fastify";
import type { Bus } from "#bus";
import { HoldpointError, newEvent, type Role } from "#protocol";
import type { Caller, Registry } from "./registry.ts";

/** Who may use a route: anyone, or agents and the people who have one of the listed roles. */
export type Access = "public" | readonly ("agent" | Role)[];

declare module "fastify" {
  interface FastifyContextConfig {
    access?: Access;
  }
  interface FastifyRequest {
    caller: Caller;
  }
}

const RECORDED_PER_MINUTE = 60;

/** Runs before any body is read. A route that names no access is open to nobody. */
export function guardRoutes(bus: Bus, registry: Registry): (request: FastifyRequest) => Promise<void> {
  const recordRefusal = refusalRecorder(bus);
  return async (request) => {
    const { access = [] } = request.routeOptions.config;
    if (access === "public" || request.is404) return;
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    const caller = token ? await registry.identify(token) : undefined;
    const roles = caller?.kind === "person" ? caller.roles : ["agent" as const];
    if (caller && roles.some((role) => access.includes(role))) {
      request.caller = caller;
      return;
    }
    const error = caller
      ? new HoldpointError(
          "forbidden",
          `This needs the token of an ${access.join(" or ")}, and ${caller.name} is not one.`,
        )
      : new HoldpointError(
          "unauthenticated",
          "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN`.",
        );
    await recordRefusal(request, caller, error.message);
    throw error;
  };
}

/** Strangers get a quota, or anyone who reaches the port could fill the audit trail. */
function refusalRecorder(
  bus: Bus,
): (request: FastifyRequest, caller: Caller | undefined, message: string) => Promise<void> {
  let quota = { minute: 0, used: 0 };
  return async (request, caller, message) => {
    const minute = Math.floor(Date.now() / 60_000);
    if (quota.minute !== minute) quota = { minute, used: 0 };
    if (!caller && ++quota.used > RECORDED_PER_MINUTE) return;
    const route = `${request.method} ${request.routeOptions.url}`;
    const data = { route, address: request.ip, message, person: caller?.kind === "person" ? caller.name : undefined };
    await bus.record(
      newEvent({ type: "access_refused", data }, caller?.kind === "agent" ? { agent: caller.name } : {}),
    );
  };
}
