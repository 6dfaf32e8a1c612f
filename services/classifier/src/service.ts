import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { z } from "zod";
import {
  agentsBucket,
  classifiedQueue,
  executorFacts,
  LivePolicy,
  Mirror,
  messageTo,
  readSettings,
  type ServiceContext,
  serveAgents,
  turns,
  Vault,
  vaultBucket,
} from "#bus";
import { publicId } from "#effects";
import { describeProposal } from "#lifecycle";
import { actionDigest, parseMessage, proposalSchema } from "#protocol";
import { resolveContext } from "./context.ts";
import { watchRoom } from "./room.ts";
import { executorWorktrees } from "./worktrees.ts";

const settingsSchema = z.object({
  HOLDPOINT_WORKSPACE: z.string().startsWith("/").optional(),
  HOLDPOINT_PLAYGROUND: z.stringbool().optional(),
});
const compiledSchema = z.compile(proposalSchema, { strict: true });

/** Checks each proposal, works out its effects and passes it to the policy service, which answers the agent. */
export async function start({ bus, keyring, env, stateDir }: ServiceContext): Promise<void> {
  const { HOLDPOINT_WORKSPACE: workspace, HOLDPOINT_PLAYGROUND: isScratch } = readSettings(settingsSchema, env);
  const defaults = { workspace, isScratch, home: homedir() };
  const agents = await Mirror.open(bus, agentsBucket);
  const policy = await LivePolicy.open(bus);
  const vault = new Vault(keyring, await bus.store(vaultBucket));
  const lackOfRoom = await watchRoom(bus, env);

  serveAgents(bus, agents, "propose", async ({ agent, data, replyTo }) => {
    const refusal = lackOfRoom(agent.name);
    // Sent directly, since a refusal that is returned would be recorded at once, and there is no room for that.
    if (refusal) return void (replyTo && bus.reply(replyTo, refusal));
    const sent = await turns.take(agent.name, 0, () => parseMessage(compiledSchema, data, "proposal"));
    const { id, context: _claimed, ...proposal } = sent;
    if (proposal.session !== undefined) proposal.session = publicId(proposal.session);
    const { action, execute = false } = proposal;
    const own = agent.workspace ?? workspace;
    const worktrees = execute && own ? await executorWorktrees(bus, policy.current, agent.name, own) : [];
    const context = resolveContext(sent, agent.workspace, defaults, worktrees);
    const facts = execute
      ? await executorFacts(bus, policy.current, { agent: agent.name, session: proposal.session, action, context })
      : (proposal.facts ?? {});
    const subject = { agent: agent.name, proposal, context, facts, guardedPaths: policy.guardedPaths(stateDir) };
    const classified = await turns.take(agent.name, data.length, async () => ({
      agent: agent.name,
      id: id === undefined ? randomUUID() : publicId(id),
      digest: actionDigest({ agent: agent.name, action, context, execute }),
      receivedAt: Date.now(),
      policyHash: policy.current.hash,
      detail: await vault.seal(describeProposal(policy.current, subject)),
    }));
    await bus.send(messageTo(classifiedQueue, classified, { replyTo }));
    return undefined;
  });
}
