import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { Proposals, ServiceContext } from "#bus";
import type { Agents } from "./identity/agents.ts";
import type { Refusals } from "./refusals.ts";
import type { Registry } from "./registry.ts";
import type { Sessions } from "./sign-in/sessions.ts";
import type { Site } from "./sign-in/site.ts";

export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

/** What routes are given. */
export interface Dependencies extends ServiceContext {
  registry: Registry;
  agents: Agents;
  proposals: Proposals;
  sessions: Sessions;
  site: Site;
  refusals: Refusals;
}
