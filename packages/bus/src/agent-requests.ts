import { randomUUID } from "node:crypto";
import type { Msg } from "@nats-io/transport-node";
import { redact } from "#effects";
import { isActive } from "#lifecycle";
import {
  type AgentVerb,
  agentInbox,
  agentSubject,
  type ErrorReply,
  HoldpointError,
  isErrorReply,
  nameSchema,
  newEvent,
  type Status,
  toErrorReply,
} from "#protocol";
import { awaitReply, type Bus } from "./bus.ts";
import type { Agent } from "./channels/identity.ts";
import { busy, Intake } from "./intake.ts";
import type { Mirror } from "./mirror.ts";

const RELAY_TIMEOUT_MS = 15_000;

export interface AgentRequest {
  agent: Agent;
  data: Uint8Array;
  /** Known to lie in the agent's own inbox. */
  replyTo?: string;
}

/** Returns the reply, or nothing where it has passed `replyTo` on. */
type AgentHandler = (request: AgentRequest) => Promise<object | undefined>;

/** Serves one verb for all agents. The subject says who is asking, because NATS lets an agent use only its own. */
export function serveAgents(bus: Bus, agents: Mirror<Agent>, verb: AgentVerb, handler: AgentHandler): void {
  const intake = new Intake();
  const busyReply = toErrorReply(busy());

  const answer = async (name: string, message: Msg, replyTo?: string): Promise<object | undefined> => {
    const release = intake.admit(name, message.data.length, Date.now());
    if (!release) return busyReply;
    const reply = await bus.replyOrError(async () => {
      if (message.reply && !replyTo) {
        throw new HoldpointError("forbidden", `Replies go only to the agent's inbox, ${agentInbox(name)}.>`);
      }
      return handler({ agent: await activeAgent(agents, name), data: message.data, replyTo });
    });
    if (isBusy(reply)) intake.coolOff(name, Date.now());
    else if (isErrorReply(reply)) await recordRefusal(bus, { agent: name }, verb, reply);
    release();
    return reply;
  };

  const respond = async (message: Msg): Promise<void> => {
    const name = message.subject.split(".")[2] ?? "";
    // NATS does not check reply subjects, so a foreign one would borrow this service's right to publish.
    const replyTo = message.reply?.startsWith(`${agentInbox(name)}.`) ? message.reply : undefined;
    const reply = await answer(name, message, replyTo);
    if (reply && replyTo) bus.reply(replyTo, reply);
    if (isBusy(reply) && intake.shouldRecord(name, Date.now())) await recordRefusal(bus, { agent: name }, verb, reply);
  };
  bus.subscribe(agentSubject("*", verb), respond, bus.service);
}

function isBusy(reply: unknown): reply is ErrorReply {
  return isErrorReply(reply) && reply.error.code === "busy";
}

/** Speaks for an agent that the caller has authenticated. Throws the error that the agent would have been sent. */
export function requestAsAgent(bus: Bus, agent: string, verb: AgentVerb, body: object): Promise<Status> {
  const options = { noMux: true, reply: `${agentInbox(agent)}.${randomUUID()}`, timeout: RELAY_TIMEOUT_MS };
  const answer = bus.connection.request(agentSubject(agent, verb), JSON.stringify(body), options);
  return awaitReply<Status>(answer, verb === "propose" ? "classifier or policy" : "policy");
}

async function activeAgent(agents: Mirror<Agent>, name: string): Promise<Agent> {
  const mirrored = agents.get(name);
  if (mirrored && isActive(mirrored, Date.now())) return mirrored;
  const agent = nameSchema.safeParse(name).success ? await agents.refresh(name) : undefined;
  if (agent && isActive(agent, Date.now())) return agent;
  throw new HoldpointError(
    "unauthenticated",
    "This agent is unknown, expired or revoked. Add it with `holdpoint agents add`.",
  );
}

/** The caller still gets its error when the refusal cannot be recorded: nothing was allowed. */
export async function recordRefusal(
  bus: Bus,
  about: { agent: string; proposalId?: string },
  verb: AgentVerb,
  { error }: ErrorReply,
): Promise<void> {
  const event = newEvent({ type: "refused", data: { code: error.code, message: redact(error.message), verb } }, about);
  await bus.record(event).catch((err: unknown) => bus.log.error({ err }, "A refusal could not be recorded."));
}
