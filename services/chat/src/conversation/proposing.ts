import {
  type Agent,
  type ChatMessage,
  chatFollowQueue,
  type Followed,
  messageTo,
  type Post,
  RetryLater,
  requestAsAgent,
} from "#bus";
import { isActive } from "#lifecycle";
import { type ChatPlatform, type ErrorCode, HoldpointError, type Proposal, sha256 } from "#protocol";
import { platformSettings } from "#rules";
import type { Dependencies } from "../dependencies.ts";
import { say } from "../post.ts";
import { rightsOf } from "../users.ts";
import type { Wish } from "./utterance.ts";

/** A platform may deliver days late, when the sender no longer expects anything to run. */
const STALE_MS = 10 * 60_000;
/** After these, the proposal may have been taken all the same. */
const UNCERTAIN: ErrorCode[] = ["unavailable", "internal"];

export function boundAgent({ policy }: Dependencies, platform: ChatPlatform): string | undefined {
  return platformSettings(policy.current.settings, platform).agent;
}

export async function requireAgent(dependencies: Dependencies, platform: ChatPlatform): Promise<Agent> {
  const name = boundAgent(dependencies, platform);
  const agent = name ? await dependencies.agents.refresh(name) : undefined;
  if (agent && isActive(agent, Date.now())) return agent;
  throw new HoldpointError(
    "not_found",
    name
      ? `The agent ${name} is unknown, expired or revoked. Add it with holdpoint agents add.`
      : `No agent takes requests from here. Set platforms.${platform}.agent in the policy.`,
  );
}

/** The same message always makes the same proposal, which never acts twice. */
export function proposalOf(dependencies: Dependencies, message: ChatMessage, action: Wish): Proposal & { id: string } {
  const { platform } = message.replyTo;
  return {
    id: `${platform}-${sha256(message.id).slice(0, 16)}`,
    action,
    execute: action.kind === "shell",
    context: { platform },
    on_behalf_of: rightsOf(dependencies, platform, message.user).name,
  };
}

export async function proposeAndFollow({ bus }: Dependencies, followed: Followed, proposal?: Proposal): Promise<void> {
  if (proposal) {
    await requestAsAgent(bus, followed.agent, "propose", { ...proposal, id: followed.id }).catch((error: unknown) => {
      throw error instanceof HoldpointError && UNCERTAIN.includes(error.code) ? new RetryLater(2000) : error;
    });
  }
  await bus.send(messageTo(chatFollowQueue, followed, { id: followed.id }));
}

/** Returns a reply only where nothing was proposed. Otherwise the replies come as the proposal moves. */
export async function propose(dependencies: Dependencies, message: ChatMessage, wish: Wish): Promise<Post | undefined> {
  const { id, user, replyTo, sentAt } = message;
  const { name: agent } = await requireAgent(dependencies, replyTo.platform);
  const proposal = proposalOf(dependencies, message, wish);
  const followed = { agent, id: proposal.id, message: { id, user, replyTo } };
  const taken = await dependencies.proposals.find(followed);
  if (!taken && Date.now() - sentAt > STALE_MS) {
    return say("This message arrived over ten minutes late, so nothing ran. Send it again.");
  }
  await proposeAndFollow(dependencies, followed, taken ? undefined : proposal);
  return undefined;
}
