import { z } from "zod";
import { accountKey, accountsBucket, agentsBucket, LivePolicy, Stops, spendReserve } from "#bus";
import { redact } from "#effects";
import {
  ACTION_KINDS,
  type Capabilities,
  capabilitiesSchema,
  EFFECT_KINDS,
  HoldpointError,
  isLocalHost,
  type LimitUse,
  limitUseSchema,
  nameSchema,
  PROTOCOL_VERSION,
  ROLES,
  resumedSchema,
  resumeRequestSchema,
  type StopTarget,
  stopRequestSchema,
  stopSchema,
} from "#protocol";
import { describeEnvelope, KIND_TIERS, limitsOn, useOf } from "#rules";
import manifest from "../../../../package.json" with { type: "json" };
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";

const SESSIONS_SHOWN = 5;
const operators = { access: ["operator"] } as const;

/** The id that `subjectToken` made a token of. */
function idOfToken(token: string): string {
  return token.startsWith("=") ? Buffer.from(token.slice(1), "base64url").toString() : token;
}

function checkShape({ agent, session, group }: StopTarget): void {
  if (group !== undefined && agent !== undefined)
    throw new HoldpointError("invalid_request", "Name an agent or a group, not both.");
  if (session !== undefined && agent === undefined)
    throw new HoldpointError("invalid_request", "Name the session's agent too.");
}

export async function controlRoutes(app: App, { bus, env }: Dependencies): Promise<void> {
  const [policy, stops, agents] = await Promise.all([
    bus.once(LivePolicy, () => LivePolicy.open(bus)),
    bus.once(Stops, () => Stops.open(bus)),
    bus.store(agentsBucket),
  ]);

  /** A misspelt name must not look like a stop that worked. */
  const checkExists = async ({ agent, group }: StopTarget): Promise<void> => {
    const isMissing = group
      ? !Object.hasOwn(policy.current.settings.groups ?? {}, group)
      : agent && !isLocalHost(agent) && !(await agents.get(agent));
    if (!isMissing) return;
    throw new HoldpointError(
      "not_found",
      `There is no ${group ? `group ${group}` : `agent ${agent}`}, so nothing was stopped. Check the name.`,
    );
  };

  app.get(
    "/capabilities",
    {
      config: { access: ["agent", ...ROLES] },
      schema: {
        summary: "What Holdpoint understands, and what the calling agent may do",
        querystring: z.object({ agent: nameSchema.optional() }),
        response: { 200: capabilitiesSchema, ...ERROR_RESPONSES },
      },
    },
    ({ caller, query }): Capabilities => {
      const agent = caller.kind === "agent" ? caller.name : query.agent;
      const { current } = policy;
      return {
        version: manifest.version,
        protocolVersion: PROTOCOL_VERSION,
        policy: current.hash,
        actionKinds: [...ACTION_KINDS],
        effectKinds: EFFECT_KINDS.map((kind) => ({ kind, tier: KIND_TIERS[kind] })),
        ...(agent && { envelope: describeEnvelope(current, agent), stops: stops.concerning(current, agent) }),
      };
    },
  );

  app.get(
    "/v1/limits",
    {
      config: { access: ROLES },
      schema: {
        summary: "How much of each limit an agent and its latest sessions have used",
        querystring: z.object({ agent: nameSchema }),
        response: { 200: z.array(limitUseSchema), ...ERROR_RESPONSES },
      },
    },
    async ({ query: { agent } }): Promise<LimitUse[]> => {
      const accounts = await bus.store(accountsBucket);
      const latest = (await accounts.entries(`${accountKey(["session", agent])}.*`)).slice(-SESSIONS_SHOWN).reverse();
      const sessions = latest.map(({ key }) => idOfToken(key.slice(key.lastIndexOf(".") + 1)));
      // Without a session there is nothing used, but the limits on each session are there all the same.
      const uses = limitsOn(policy.current, agent, sessions.length > 0 ? sessions : [""]).map(
        async ({ account: name, meters }) => {
          const account = await accounts.get(accountKey(name));
          const perSession = name[0] === "session" || undefined;
          const session = perSession && sessions.length > 0 ? name.at(-1) : undefined;
          return meters.map((meter) => ({ ...useOf(meter, account, Date.now()), session, perSession }));
        },
      );
      return (await Promise.all(uses)).flat();
    },
  );

  app.get(
    "/v1/stops",
    {
      config: { access: ROLES },
      schema: {
        summary: "List the stops and pauses in force",
        response: { 200: z.array(stopSchema), ...ERROR_RESPONSES },
      },
    },
    () => stops.all(),
  );

  app.post(
    "/v1/stops",
    {
      config: operators,
      schema: {
        summary: "Stop a session, an agent, a group or, with {}, everything",
        body: stopRequestSchema,
        response: { 200: stopSchema, ...ERROR_RESPONSES },
      },
    },
    async ({ caller, body: { kind = "stop", reason, ...target } }) => {
      checkShape(target);
      await checkExists(target);
      spendReserve(env);
      return stops.stop({ ...target, kind, by: caller.name, reason: reason && redact(reason) });
    },
  );

  app.delete(
    "/v1/stops",
    {
      config: operators,
      schema: {
        summary: "Lift the stop or the pause on one target, or both",
        querystring: resumeRequestSchema,
        response: { 200: resumedSchema, ...ERROR_RESPONSES },
      },
    },
    async ({ caller, query }) => {
      checkShape(query);
      return { resumed: await stops.resume(query, caller.name), remaining: stops.all() };
    },
  );
}
